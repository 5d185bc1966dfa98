#include "Ranges/GrowingState.h"
#include "armedge/Analysis/Positions.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Quantization/Observers.h"
#include <cmath>

namespace mlir::armedge {

GrowingState::GrowingState(func::FuncOp function) {
  Signature signature(function);
  for (OpOperand &next : signature.getNewState())
    if (next.get().getDefiningOp<ObserveOp>())
      states[next.get()].name = signature.getName(signature.getOldState(next));
  for (CastOp cast : function.getOps<CastOp>())
    if (!holdsReals(cast.getInput().getType()) && getResultObserver(cast) &&
        isFloatTensor(cast.getType()) && !cast->hasAttr(kPositionMark))
      states[cast];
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
  for (const auto &[value, state] : states) {
    if (!keepsGrowing(state.reach))
      continue;
    if (state.name.empty())
      emitWarning(value.getLoc()) << llvm::formatv(
          "this converts an integer to float that still grows at the end of "
          "the samples, and will saturate near {0:f0}; clamp it to its largest "
          "value in use, or give it a narrower type",
          state.reach.back());
    else
      emitWarning(value.getLoc()) << llvm::formatv(
          "state '{0}' still grows at the end of the samples, and will "
          "saturate near {1:f2}; calibrate on a stream as long as the longest "
          "in use",
          state.name, state.reach.back());
  }
}

} // namespace mlir::armedge
