#include "Ranges/GrowingState.h"
#include "armedge/Analysis/Positions.h"
#include "armedge/Analysis/SlowState.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Quantization/Observers.h"
#include <cmath>

namespace mlir::armedge {

GrowingState::GrowingState(func::FuncOp function) {
  Signature signature(function);
  DenseSet<Value> counts;
  for (auto [old, next] :
       llvm::zip(signature.getOldState(), signature.getNewState())) {
    std::string name = signature.getName(old);
    Value real = next.get();
    if (function.getArgAttr(old.getArgNumber(), kWideStateMark)) {
      counts.insert_range(ValueRange{old, real});
      auto isCast = llvm::IsaPred<CastOp>;
      auto cast = llvm::find_if(old.getUsers(), isCast);
      real = cast == old.user_end() ? Value() : cast->getResult(0);
    } else if (!real.getDefiningOp<ObserveOp>()) {
      continue;
    }
    auto unit = function.getArgAttrOfType<FloatAttr>(old.getArgNumber(),
                                                     kWideStateMark);
    // Calibration covers the value that an average settles at.
    if (real && !function.getArgAttr(old.getArgNumber(), kSettledStateMark))
      states[real] = {name, unit ? unit.getValueAsDouble() : 1};
  }
  for (CastOp cast : function.getOps<CastOp>())
    if (!holdsReals(cast.getInput().getType()) && getResultObserver(cast) &&
        isFloatTensor(cast.getType()) && !cast->hasAttr(kPositionMark) &&
        !counts.contains(cast.getInput()))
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
          state.name, state.reach.back() * state.unit);
  }
}

/// The observers through which `old` becomes `next` by sums and selections.
static SmallVector<ObserveOp> findUpdate(BlockArgument old, Value next) {
  DenseSet<Value> after{old}, before{next};
  for (Operation &op : *old.getOwner())
    if ((isa<ObserveOp>(op) || worksByElement(&op) || onlyRearranges(&op)) &&
        llvm::any_of(op.getOperands(),
                     [&](Value operand) { return after.contains(operand); }))
      after.insert(op.getResult(0));
  SmallVector<ObserveOp> observers;
  for (Operation &op : llvm::reverse(*old.getOwner())) {
    if (op.getNumResults() != 1 || !before.contains(op.getResult(0)) ||
        !after.contains(op.getResult(0)))
      continue;
    before.insert_range(op.getOperands());
    if (auto observer = dyn_cast<ObserveOp>(op))
      observers.push_back(observer);
  }
  return observers;
}

void reportSlowState(func::FuncOp function, const RangeChooser &chooser) {
  Signature signature(function);
  for (auto [old, next] :
       llvm::zip(signature.getOldState(), signature.getNewState())) {
    bool isSlow = bool(function.getArgAttr(old.getArgNumber(), kSlowStateMark));
    for (StringRef mark : {kSlowStateMark, kWideStateMark, kSettledStateMark})
      function.removeArgAttr(old.getArgNumber(), mark);
    auto observer = next.get().getDefiningOp<ObserveOp>();
    const Statistics *seen = chooser.find(next.get());
    if (!isSlow || !seen || observer.getBits() > 8 ||
        (seen->isWhole && seen->getRange().getSpan() <= UINT8_MAX))
      continue;
    std::string reason =
        llvm::formatv("8 bits round away the small steps of state '{0}'",
                      signature.getName(old));
    markNeedsInt16(findUpdate(old, next.get()), reason);
    emitWarning(observer.getLoc())
        << reason << "; give the layers that update it the scheme a16w8";
  }
}

} // namespace mlir::armedge
