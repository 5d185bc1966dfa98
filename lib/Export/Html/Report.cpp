#include "armedge/Export/Report.h"
#include "Html/Assets.h"
#include "Html/Chart.h"
#include "armedge/Artifact/CompiledModel.h"
#include "armedge/Support/ByteSize.h"
#include "armedge/Support/Ownership.h"
#include "armedge/Support/WriteFile.h"

namespace mlir::armedge {

using llvm::formatv;

static constexpr StringLiteral kReportSeal = "report";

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
