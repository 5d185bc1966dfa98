#include "Ranges/Thresholds.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Quantization/Weights.h"

namespace mlir::armedge {

/// What a comparison gives where `lhs - rhs` has that sign.
static bool getOutcome(BinaryKind kind, int sign) {
  using enum BinaryKind;
  if (sign == 0)
    return kind == eq || kind == le || kind == ge;
  return kind == ne ||
         (sign < 0 ? kind == lt || kind == le : kind == gt || kind == ge);
}

/// Makes `comparison` give `outcome`, except where `others` has the opposite.
static void forceOutcome(BinaryOp comparison, const HostTensor &others,
                         bool outcome) {
  OpBuilder builder(comparison->getNextNode());
  GraphBuilder graph(builder, comparison.getLoc());
  Value forced =
      graph.binary(outcome ? BinaryKind::bitwise_or : BinaryKind::bitwise_and,
                   comparison, graph.constant(others, "outcome"));
  comparison.getResult().replaceAllUsesExcept(forced, forced.getDefiningOp());
}

void settleFarThreshold(ObserveOp exit, Type type, const Statistics &compared) {
  if (exit->hasAttr(kSettledMark))
    return;
  exit->setAttr(kSettledMark, UnitAttr::get(exit.getContext()));
  OpOperand &use = *exit->use_begin();
  auto comparison = cast<BinaryOp>(use.getOwner());
  Range reach = getReach(type);
  double step = QuantParams::of(type).getScale();
  Range near =
      compared.getRange().unite({reach.low - step / 2, reach.high + step / 2});

  bool ifEqual = getOutcome(comparison.getKind(), 0);
  HostTensor thresholds = copyStored(exit.getInput());
  auto outcomes =
      HostTensor::filled(DType::Bool, thresholds.getShape(), ifEqual);
  bool isMoved = false;

  for (auto [threshold, outcome] : llvm::zip_equal(
           thresholds.mutableValues<float>(), outcomes.mutableValues<bool>())) {
    bool isAbove = threshold > near.high;
    if (!isAbove && !(threshold < near.low))
      continue;
    if (!(isAbove ? compared.hasHighInfinity : compared.hasLowInfinity)) {
      bool isLhsLess = isAbove == (use.getOperandNumber() == 1);
      outcome = getOutcome(comparison.getKind(), isLhsLess ? -1 : 1);
    } else if (std::abs(threshold) < kInfiniteMagnitude) {
      // The last code is the mask's, which lies beyond this threshold.
      threshold = isAbove ? reach.high - step : reach.low + step;
      isMoved = true;
    }
  }
  if (isMoved)
    replaceStored(exit.getInputMutable(), thresholds);
  if (llvm::is_contained(outcomes.values<bool>(), !ifEqual))
    forceOutcome(comparison, outcomes, !ifEqual);
}

} // namespace mlir::armedge
