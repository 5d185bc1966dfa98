// Bar charts in SVG.

#ifndef ARMEDGE_LIB_EXPORT_HTML_CHART_H
#define ARMEDGE_LIB_EXPORT_HTML_CHART_H

#include "armedge/Support/Error.h"
#include "llvm/ADT/StringExtras.h"
#include <vector>

namespace mlir::armedge {

inline std::string escapeHtml(StringRef text) {
  std::string escaped;
  llvm::raw_string_ostream stream(escaped);
  llvm::printHTMLEscaped(text, stream);
  return escaped;
}

struct Bar {
  double value = 0;
  /// Relative to the other bars.
  double width = 1;
  /// Shown under the pointer.
  std::string label;
  bool isAlarming = false;
};

/// Nothing if no bar has a height. All strings are plain text.
std::string renderChart(StringRef title, ArrayRef<Bar> bars);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_EXPORT_HTML_CHART_H
