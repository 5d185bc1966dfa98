#include "armedge/Analysis/Saturation.h"
#include "armedge/Analysis/Masks.h"
#include "armedge/Execution/Tabulate.h"

namespace mlir::armedge {

/// Evaluating the function spares a list of those that saturate, and serves a
/// merged table as well.
static double findFlatEnd(Operation *function, Range limits, float sign) {
  static constexpr float kStep = 1.125F, kNearest = 0x1p-20F;
  std::vector<float> inward{sign * kInfiniteMagnitude};
  while (std::abs(inward.back()) > kNearest)
    inward.push_back(inward.back() / kStep);
  std::optional<HostTensor> results = llvm::expectedToStdOptional(
      evaluateOn(function, HostTensor::copyOf<float>(inward.size(), inward)));
  if (!results)
    return sign * INFINITY;

  auto getResult = [&](size_t index) {
    return std::clamp(results->getElement(index), limits.low, limits.high);
  };
  double variation = 0;
  for (size_t index : llvm::seq(inward.size()))
    variation = std::max(variation, std::abs(getResult(index) - getResult(0)));
  size_t flat = 0;
  while (flat < inward.size() && std::isfinite(variation) &&
         std::abs(getResult(flat) - getResult(0)) <= variation * 0x1p-16)
    ++flat;
  return flat > 1 ? inward[flat - 1] : sign * INFINITY;
}

Range findSaturation(Operation *function, Range limits) {
  return {findFlatEnd(function, limits, -1), findFlatEnd(function, limits, 1)};
}

} // namespace mlir::armedge
