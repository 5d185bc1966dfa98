#include "Decompositions/Decompositions.h"
#include "armedge/Dialect/StoredTensor.h"
#include <cmath>

namespace mlir::armedge {

/// A threshold such as 1e-6 gets the code of 0, and must still count 0 as lying
/// on the right side. So ties go to the side of 0, which in float changes the
/// result for that one value alone.
static Value settleTiesWithZero(BinaryOp op, GraphBuilder &graph) {
  static constexpr double kLargestEpsilon = 1e-3;
  double threshold = getStoredScalar(op.getRhs()).value_or(0);
  BinaryKind kind = op.getKind();
  bool isBelow = kind == BinaryKind::lt || kind == BinaryKind::le;
  bool isAbove = kind == BinaryKind::gt || kind == BinaryKind::ge;
  if (!getTarget(op).isQuantized() || !isFloatTensor(op.getLhs().getType()) ||
      !(isBelow || isAbove) || threshold == 0 ||
      !(std::abs(threshold) <= kLargestEpsilon))
    return nullptr;
  BinaryKind settled = threshold > 0
                           ? (isBelow ? BinaryKind::le : BinaryKind::gt)
                           : (isBelow ? BinaryKind::lt : BinaryKind::ge);
  return settled == kind ? nullptr
                         : graph.binary(settled, op.getLhs(), op.getRhs());
}

/// Whether `value` is a finite number or a matrix product, perhaps rearranged.
/// Quantized, a product cannot hold an infinity.
static bool isFinite(Value value) {
  if (std::optional<double> number = getStoredScalar(value))
    return std::isfinite(*number);
  Operation *producer = value.getDefiningOp();
  while (isa_and_nonnull<PermuteOp, ReshapeOp>(producer))
    producer = producer->getOperand(0).getDefiningOp();
  return isa_and_nonnull<LinearOp, MatmulOp>(producer);
}

/// In Core ATen, attention looks for -inf among its scores. To ask the mask
/// instead spares the scores a range that reaches down to that.
static Value compareMaskInstead(BinaryOp op, GraphBuilder &graph) {
  double infinity = getStoredScalar(op.getRhs()).value_or(0);
  if (op.getKind() != BinaryKind::eq || !std::isinf(infinity) ||
      !getTarget(op).isQuantized() || !isModelTensor(op.getType()) ||
      !hasStaticShape(op))
    return nullptr;
  auto broadcast = [&](Value mask) {
    return getShape(mask) == getShape(op)
               ? mask
               : graph.expand(mask, graph.getSizes(getShape(op)));
  };
  Value scores = op.getLhs();
  if (isFinite(scores))
    return graph.constant(HostTensor::filled(DType::Bool, getShape(op), 0),
                          "never");
  if (auto sum = scores.getDefiningOp<BinaryOp>();
      sum && sum.getKind() == BinaryKind::add && isFinite(sum.getLhs()) &&
      isFloatTensor(sum.getRhs().getType()))
    return broadcast(graph.binary(BinaryKind::eq, sum.getRhs(), op.getRhs()));
  auto choice = scores.getDefiningOp<WhereOp>();
  if (!choice)
    return nullptr;
  Value onTrue = choice.getOnTrue(), onFalse = choice.getOnFalse();
  if (getStoredScalar(onTrue) == infinity && isFinite(onFalse))
    return broadcast(choice.getCondition());
  if (getStoredScalar(onFalse) == infinity && isFinite(onTrue))
    return broadcast(
        graph.unary(UnaryKind::bitwise_not, choice.getCondition()));
  return nullptr;
}

/// Attention guards against empty rows of a mask, which folding often rules
/// out.
static Value settleChoice(WhereOp op, GraphBuilder &) {
  HostTensor condition = getStoredTensor(op.getCondition());
  if (!condition || !llvm::all_equal(condition.values<bool>()))
    return nullptr;
  Value chosen = llvm::is_contained(condition.values<bool>(), true)
                     ? op.getOnTrue()
                     : op.getOnFalse();
  return chosen.getType() == op.getType() && hasStaticShape(chosen) ? chosen
                                                                    : nullptr;
}

void populateLogicDecompositions(RewritePatternSet &patterns) {
  addDecomposition(patterns, compareMaskInstead);
  addDecomposition(patterns, settleChoice);
  addDecomposition(patterns, settleTiesWithZero);
}

} // namespace mlir::armedge
