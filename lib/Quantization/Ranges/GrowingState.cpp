#include "Ranges/GrowingState.h"
#include "armedge/Dialect/Signature.h"
#include <cmath>

namespace mlir::armedge {

GrowingState::GrowingState(func::FuncOp function) {
  Signature signature(function);
  for (OpOperand &next : signature.getNewState())
    if (next.get().getDefiningOp<ObserveOp>())
      states[next.get()].name = signature.getName(signature.getOldState(next));
}

void GrowingState::see(Value value, const HostTensor &tensor) {
  auto *found = states.find(value);
  if (found == states.end())
    return;
  std::vector<float> &reach = found->second.reach;
  float largest = reach.empty() ? 0 : reach.back();
  for (float element : tensor.values<float>())
    if (std::isfinite(element))
      largest = std::max(largest, std::abs(element));
  reach.push_back(largest);
}

/// Noise sets a new record now and then, and a trend again and again.
static bool keepsGrowing(ArrayRef<float> reach) {
  static constexpr size_t kLeastSamples = 8;
  static constexpr float kLeastGrowth = 1.25;
  if (reach.size() < kLeastSamples)
    return false;
  ArrayRef<float> late = reach.drop_front(reach.size() / 2 - 1);
  size_t records = 0;
  for (auto [before, after] : llvm::zip(late, late.drop_front()))
    records += after > before;
  return 4 * records >= 3 * (late.size() - 1) &&
         late.back() > kLeastGrowth * late.front();
}

void GrowingState::warn() const {
  for (const auto &[next, state] : states)
    if (keepsGrowing(state.reach))
      emitWarning(next.getLoc())
          << llvm::formatv(
                 "state '{0}' still grows at the end of the samples, "
                 "and will saturate near {1:f2}; calibrate on a stream "
                 "as long as the longest in use, or count in an "
                 "integer buffer",
                 state.name, state.reach.back())
                 .str();
}

} // namespace mlir::armedge
