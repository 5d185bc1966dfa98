#include "Decompositions/Decompositions.h"
#include "armedge/Dialect/StoredTensor.h"

#include <numbers>

namespace mlir::armedge {

/// x / c -> x * (1 / c)
static Value multiplyByReciprocal(BinaryOp op, GraphBuilder &graph) {
  if (op.getKind() != BinaryKind::div || !isFloatTensor(op.getType()) ||
      !isFloatTensor(op.getLhs().getType()) || !isKnownAheadOfTime(op.getRhs()))
    return nullptr;
  Value reciprocal;
  if (isFloatTensor(op.getRhs().getType()))
    reciprocal = graph.unary(UnaryKind::reciprocal, op.getRhs());
  else if (isLiteral(op.getRhs()))
    reciprocal = graph.literal(1 / *getStoredScalar(op.getRhs()));
  else
    return nullptr;
  return graph.binary(BinaryKind::mul, op.getLhs(), reciprocal);
}

/// A frozen tensor whose elements are all alike, such as the slopes of many a
/// PReLU, can join a table as a scalar.
static Value shrinkUniformOperand(BinaryOp op, GraphBuilder &graph) {
  auto stored = op.getRhs().getDefiningOp<ParameterOp>();
  if (!stored || stored.getTrainable() || !isFloatTensor(stored.getType()) ||
      getShape(op.getLhs()) != getShape(op) || !hasStaticShape(op))
    return nullptr;
  HostTensor values = getStoredTensor(stored);
  if (!values || values.getNumElements() < 2 ||
      !llvm::all_equal(values.cast(DType::F32).values<float>()))
    return nullptr;
  HostTensor scalar = HostTensor::filled(
      values.getDType(), Shape(values.getRank(), 1), values.getElement(0));
  return graph.binary(op.getKind(), op.getLhs(),
                      graph.constant(scalar, stored.getName()),
                      getElementTypeOrSelf(op.getType()));
}

/// The angle within an octant, reflected into the right one.
static Value buildAtan2(Value y, Value x, GraphBuilder &graph) {
  Value height = graph.unary(UnaryKind::abs, y);
  Value width = graph.unary(UnaryKind::abs, x);
  Value shorter = graph.binary(BinaryKind::min, height, width);
  Value longer = graph.clamp(graph.binary(BinaryKind::max, height, width),
                             /*min=*/1e-30, std::nullopt);
  Value angle = graph.unary(UnaryKind::atan,
                            graph.binary(BinaryKind::div, shorter, longer));
  auto reflectIfLess = [&](Value lhs, Value rhs, double sum) {
    Value isLess = graph.binary(BinaryKind::lt, lhs, rhs);
    angle = graph.where(
        isLess, graph.binary(BinaryKind::sub, graph.literal(sum), angle),
        angle);
  };
  reflectIfLess(width, height, std::numbers::pi / 2);
  reflectIfLess(x, graph.literal(0.0), std::numbers::pi);
  reflectIfLess(y, graph.literal(0.0), 0);
  return angle;
}

/// A negative base has a real power only for a whole exponent, where the cosine
/// of that many half turns is its sign.
static Value buildPower(Value base, Value exponent, GraphBuilder &graph) {
  Value size = graph.clamp(graph.unary(UnaryKind::abs, base), /*min=*/1e-12,
                           std::nullopt);
  Value logarithm = graph.unary(UnaryKind::log, size);
  Value power = graph.unary(UnaryKind::exp,
                            graph.binary(BinaryKind::mul, logarithm, exponent));
  Value cosine = graph.unary(
      UnaryKind::cos,
      graph.binary(BinaryKind::mul, exponent, graph.literal(std::numbers::pi)));
  Value isNegative = graph.binary(BinaryKind::lt, base, graph.literal(0.0));
  return graph.binary(BinaryKind::mul, power,
                      graph.where(isNegative, cosine, graph.literal(1.0)));
}

/// With one fixed number for an operand, these become a table instead.
static Value separateFunctionOfTwo(BinaryOp op, GraphBuilder &graph) {
  Value lhs = op.getLhs(), rhs = op.getRhs();
  auto varies = [](Value value) {
    return isFloatTensor(value.getType()) && !isFixedScalar(value);
  };
  if (!getTarget(op).isQuantized() || !isFloatTensor(op.getType()) ||
      !varies(lhs) || !varies(rhs) ||
      (isKnownAheadOfTime(lhs) && isKnownAheadOfTime(rhs)))
    return nullptr;
  auto divide = [&](UnaryKind rounding) {
    return graph.unary(rounding, graph.binary(BinaryKind::div, lhs, rhs));
  };
  auto getRest = [&](Value quotient) {
    return graph.binary(BinaryKind::sub, lhs,
                        graph.binary(BinaryKind::mul, quotient, rhs));
  };
  switch (op.getKind()) {
  case BinaryKind::floor_div:
    return divide(UnaryKind::floor);
  case BinaryKind::trunc_div:
    return divide(UnaryKind::trunc);
  case BinaryKind::remainder:
    return getRest(divide(UnaryKind::floor));
  case BinaryKind::fmod:
    return getRest(divide(UnaryKind::trunc));
  case BinaryKind::pow:
    return buildPower(lhs, rhs, graph);
  case BinaryKind::atan2:
    return buildAtan2(lhs, rhs, graph);
  default:
    return nullptr;
  }
}

void populateArithmeticDecompositions(RewritePatternSet &patterns) {
  addDecomposition(patterns, shrinkUniformOperand);
  addDecomposition(patterns, multiplyByReciprocal);
  addDecomposition(patterns, separateFunctionOfTwo);
}

} // namespace mlir::armedge
