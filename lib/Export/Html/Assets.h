// The report's style and script.

#ifndef ARMEDGE_LIB_EXPORT_HTML_ASSETS_H
#define ARMEDGE_LIB_EXPORT_HTML_ASSETS_H

#include "llvm/ADT/StringRef.h"

namespace mlir::armedge {

inline constexpr llvm::StringLiteral kStyle = R"(<style>
.armedge { font: 14px/1.45 system-ui, sans-serif; --bar: #3b7dd8; --alarm: #d9542b; --line: #8884; }
.armedge dl { display: grid; grid-template-columns: max-content 1fr; gap: 2px 16px; }
.armedge dt { opacity: .7; float: none; width: auto; }
.armedge dd { margin: 0; float: none; width: auto; overflow-wrap: anywhere; }
.armedge .charts { display: flex; flex-wrap: wrap; gap: 12px 24px; margin: 20px 0; }
.armedge figure { flex: 1 1 300px; max-width: 560px; margin: 0; }
.armedge figcaption, .armedge th { font-weight: 600; }
.armedge svg path { stroke: var(--line); }
.armedge svg text { fill: currentColor; opacity: .7; font-size: 10px; text-anchor: end; dominant-baseline: middle; }
.armedge rect { fill: var(--bar); }
.armedge rect:hover { opacity: .6; }
.armedge .alarm { fill: var(--alarm); color: var(--alarm); }
.armedge .layers { overflow-x: auto; }
.armedge table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
.armedge th, .armedge td { padding: 4px 10px; text-align: left; vertical-align: top; border-bottom: 1px solid var(--line); }
.armedge .number { text-align: right; white-space: nowrap; }
.armedge button { all: unset; cursor: pointer; outline: revert; }
.armedge [aria-sort=ascending]::after { content: " \2191"; }
.armedge [aria-sort=descending]::after { content: " \2193"; }
.armedge p { opacity: .7; }
</style>
)";

/// Numbers first sort from the largest, and cells without one always go last.
inline constexpr llvm::StringLiteral kScript = R"(<script>
for (const heading of document.querySelectorAll(".armedge th")) heading.onclick = () => {
  const body = heading.closest("table").tBodies[0], isNumber = heading.className === "number";
  const order = heading.getAttribute("aria-sort");
  const sign = (order ? order === "ascending" : isNumber) ? -1 : 1;
  const key = row => row.cells[heading.cellIndex].textContent;
  const number = row => parseFloat(key(row).replaceAll(",", ""));
  const compare = isNumber
    ? (a, b) => isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b)) || 0
    : (a, b) => sign * key(a).localeCompare(key(b), "en", {numeric: true});
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  body.append(...[...body.rows].sort(compare));
};
</script>
)";

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_EXPORT_HTML_ASSETS_H
