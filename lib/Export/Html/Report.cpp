#include "armedge/Export/Report.h"
#include "Html/Assets.h"
#include "armedge/Artifact/CompiledModel.h"
#include "armedge/Support/ByteSize.h"
#include "armedge/Support/Ownership.h"
#include "armedge/Support/WriteFile.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include <cmath>

namespace mlir::armedge {

using llvm::formatv;

static constexpr StringLiteral kReportSeal = "report";

static std::string escapeHtml(StringRef text) {
  std::string escaped;
  llvm::raw_string_ostream stream(escaped);
  llvm::printHTMLEscaped(text, stream);
  return escaped;
}

namespace {
struct Bar {
  double value = 0;
  /// Relative to the other bars.
  double width = 1;
  /// Shown under the pointer.
  std::string label;
  bool isAlarming = false;
};
} // namespace

static constexpr double kWidth = 360, kHeight = 150, kLeft = 42, kMargin = 8;

/// 1, 2 or 5 times a power of ten, of which at most five span `range`.
static double chooseTick(double range) {
  double unit = std::pow(10, std::floor(std::log10(range / 5)));
  for (double factor : {1, 2, 5})
    if (5 * factor * unit >= range)
      return factor * unit;
  return 10 * unit;
}

static std::string formatTick(double value) {
  auto [unit, suffix] = value >= 1e6   ? std::pair{1e6, "M"}
                        : value >= 1e4 ? std::pair{1e3, "k"}
                                       : std::pair{1.0, ""};
  return formatv("{0}{1}", llvm::format("%g", value / unit), suffix);
}

/// A bar chart in SVG, or nothing if no bar has a height. All strings are plain
/// text.
static std::string renderChart(StringRef title, ArrayRef<Bar> bars) {
  double low = 0, high = 0, span = 0;
  for (const Bar &bar : bars) {
    low = std::min(low, bar.value);
    high = std::max(high, bar.value);
    span += bar.width;
  }
  if (low == high)
    return "";
  double tick = chooseTick(high - low);
  int first = std::floor(low / tick), last = std::ceil(high / tick);
  auto toY = [&](double value) {
    return kMargin +
           (kHeight - 2 * kMargin) * (last - value / tick) / (last - first);
  };

  std::string html = formatv(
      R"(<figure><figcaption>{0}</figcaption><svg role="img" aria-label="{0}" viewBox="0 0 {1:f0} {2:f0}">)",
      escapeHtml(title), kWidth, kHeight);
  for (int line = first; line <= last; ++line)
    html += formatv(
        R"(<path d="M{0} {1:f1}H{2}"/><text x="{3}" y="{1:f1}">{4}</text>)",
        kLeft, toY(line * tick), kWidth, kLeft - 4, formatTick(line * tick));
  double x = kLeft;
  for (const Bar &bar : bars) {
    double width = (kWidth - kLeft) * bar.width / span;
    double top = toY(std::max(bar.value, 0.0));
    html += formatv(
        R"(<rect{0} x="{1:f2}" y="{2:f1}" width="{3:f2}" height="{4:f1}"><title>{5}</title></rect>)",
        bar.isAlarming ? " class=\"alarm\"" : "", x, top,
        width > 3 ? width - 0.7 : width, toY(std::min(bar.value, 0.0)) - top,
        escapeHtml(bar.label));
    x += width;
  }
  return html + "</svg></figure>\n";
}

static std::string getName(const LayerProfile &layer) {
  return layer.name.empty() ? "(no layer)" : layer.name;
}

static bool isPoor(const LayerProfile &layer) {
  return layer.sqnrDb && *layer.sqnrDb < Manifest::kPoorSqnrDb;
}

static std::string renderSummary(const Manifest &manifest) {
  std::string html = "<dl>";
  for (const auto &[label, value] : manifest.getSummaryLines())
    html += formatv("<dt>{0}</dt><dd>{1}</dd>", label, escapeHtml(value));
  return html + "</dl>\n";
}

static std::string renderCharts(const Manifest &manifest) {
  std::vector<Bar> cycles, errors, memory;
  for (const LayerProfile &layer : manifest.layers) {
    cycles.push_back(
        {.value = double(layer.cycles),
         .label = formatv("{0}: {1:N} cycles", getName(layer), layer.cycles)});
    // A layer without error would flatten all the others.
    bool hasError = layer.sqnrDb && *layer.sqnrDb < Manifest::kSqnrLimitDb;
    double db = hasError ? *layer.sqnrDb : 0;
    errors.push_back({.value = db,
                      .label = formatv("{0}: {1:f1} dB", getName(layer), db),
                      .isAlarming = isPoor(layer)});
  }
  for (const NpuStep &step : manifest.timeline)
    if (size_t(step.layer) < manifest.layers.size())
      memory.push_back({.value = step.sramBytes / 1024.0,
                        .width = double(step.cycles),
                        .label = getName(manifest.layers[step.layer]) + ": " +
                                 formatByteSize(step.sramBytes)});
  return "<div class=\"charts\">\n" +
         renderChart("Cycles, layer by layer", cycles) +
         renderChart("SQNR in dB, layer by layer", errors) +
         renderChart("SRAM in KiB, over time", memory) + "</div>\n";
}

static std::string renderCell(StringRef text, StringRef classes = "") {
  return formatv("<td class=\"{0}\">{1}</td>", classes, escapeHtml(text));
}

static std::string renderCount(int64_t count) {
  return renderCell(count ? formatv("{0:N}", count).str() : "", "number");
}

static std::string renderRow(const LayerProfile &layer, int64_t position,
                             const Manifest &manifest) {
  bool isOnCpu = !layer.cpuReason.empty();
  StringRef device = manifest.systemConfig.empty() ? "TOSA" : "NPU";
  return "<tr>" + renderCount(position) + renderCell(getName(layer)) +
         renderCell(layer.op) +
         (isOnCpu ? renderCell("CPU: " + layer.cpuReason, "alarm")
                  : renderCell(device)) +
         renderCell(layer.precision) + renderCount(layer.cycles) +
         renderCount(layer.sramBytes) + renderCount(layer.weightBytes) +
         renderCell(layer.sqnrDb ? formatv("{0:f1}", *layer.sqnrDb).str() : "",
                    isPoor(layer) ? "number alarm" : "number") +
         "</tr>\n";
}

static std::string renderTable(const Manifest &manifest) {
  std::string html = "<div class=\"layers\"><table><thead><tr>";
  auto addHeadings = [&](StringRef kind, ArrayRef<StringRef> labels) {
    for (StringRef label : labels)
      html +=
          formatv("<th class=\"{0}\"><button>{1}</button></th>", kind, label);
  };
  addHeadings("number", {"#"});
  addHeadings("", {"Layer", "Operator", "Placement", "Precision"});
  addHeadings("number", {"Cycles", "SRAM bytes", "Weight bytes", "SQNR dB"});
  html += "</tr></thead><tbody>\n";
  for (auto [index, layer] : llvm::enumerate(manifest.layers))
    html += renderRow(layer, index + 1, manifest);
  return html +
         "</tbody></table></div>\n<p>Cycles and memory are Vela's estimates. A "
         "layer without cycles is fused with a neighbour, or needs no work of "
         "the NPU. A layer's SQNR includes the error of the layers before it, "
         "and is simulated on a few calibration samples.</p>\n";
}

std::string renderReport(const Manifest &manifest) {
  std::string html =
      "<div class=\"armedge\">\n" + kStyle.str() + renderSummary(manifest);
  if (!manifest.layers.empty())
    html += renderCharts(manifest) + renderTable(manifest) + kScript.str();
  return html + "</div>\n";
}

/// `title` and `json` are escaped already.
static std::string renderPage(const Manifest &manifest, StringRef title,
                              StringRef json) {
  return formatv(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{0} on {1}</title>
</head>
<body style="max-width: 1200px; margin: 24px auto; padding: 0 16px; font-family: system-ui, sans-serif">
<h1>{0}</h1>
{2}<script type="application/json" id="model">{3}</script>
</body>
</html>
)",
                 title, escapeHtml(manifest.target), renderReport(manifest),
                 json);
}

std::string renderReportPage(const Manifest &manifest, StringRef title) {
  // No name may close the element that holds the JSON.
  std::string json;
  for (char c : formatManifestFile(manifest))
    json += c == '<' ? "\\u003c" : std::string(1, c);
  std::string page = renderPage(manifest, escapeHtml(title), json);
  return makeSealed(kReportSeal, [&](raw_ostream &out, StringRef seal) {
    out << page << "<!-- " << seal << " -->\n";
  });
}

/// Release 0.1.0 wrote no seal, but its page follows from the JSON in it.
static bool followsFromItsJson(StringRef page) {
  auto between = [&](StringRef start, StringRef end) {
    return page.split(start).second.split(end).first;
  };
  StringRef json = between("id=\"model\">", "</script>");
  auto manifest = llvm::expectedToOptional(Manifest::parse(json));
  return manifest &&
         page == renderPage(*manifest, between("<h1>", "</h1>"), json);
}

Error checkReportReplaceable(StringRef path) {
  return checkReplaceable(path, "the report", [](StringRef page) {
    return hasIntactSeal(page, kReportSeal) || followsFromItsJson(page);
  });
}

Error saveReportPage(const Manifest &manifest, StringRef title,
                     StringRef path) {
  if (Error error = checkReportReplaceable(path))
    return error;
  if (std::error_code error = replaceFile(path, [&](raw_ostream &file) {
        file << renderReportPage(manifest, title);
      }))
    return makeError("the report cannot be written to '{0}': {1}", path,
                     error.message());
  return Error::success();
}

} // namespace mlir::armedge
