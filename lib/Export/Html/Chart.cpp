#include "Html/Chart.h"
#include "llvm/Support/Format.h"
#include <cmath>

namespace mlir::armedge {

using llvm::formatv;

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

std::string renderChart(StringRef title, ArrayRef<Bar> bars) {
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

} // namespace mlir::armedge
