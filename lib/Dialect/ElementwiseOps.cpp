#include "ShapeInference.h"
#include "armedge/Dialect/StoredTensor.h"
#include "mlir/IR/PatternMatch.h"
#include <cmath>

namespace mlir::armedge {

bool isPredicate(UnaryKind kind) {
  return kind == UnaryKind::isnan || kind == UnaryKind::isinf;
}

bool isPredicate(BinaryKind kind) {
  return kind >= BinaryKind::eq && kind <= BinaryKind::ge;
}

/// The result is a scalar exactly if all operands are.
static LogicalResult checkScalarResult(Operation *op) {
  if (llvm::any_of(op->getOperandTypes(), isModelTensor) ==
      isModelTensor(op->getResult(0).getType()))
    return success();
  return op->emitOpError(
      "expected a scalar result exactly where all operands are scalars");
}

static size_t getNumCoefficients(UnaryKind kind) {
  switch (kind) {
  case UnaryKind::elu:
    return 3;
  case UnaryKind::softplus:
  case UnaryKind::threshold:
    return 2;
  case UnaryKind::leaky_relu:
  case UnaryKind::hardshrink:
  case UnaryKind::softshrink:
  case UnaryKind::logit:
    return 1;
  default:
    return 0;
  }
}

std::pair<double, double> UnaryOp::getCodomain() {
  switch (getKind()) {
  case UnaryKind::sigmoid:
  case UnaryKind::hardsigmoid:
    return {0, 1};
  case UnaryKind::tanh:
  case UnaryKind::sin:
  case UnaryKind::cos:
  case UnaryKind::erf:
    return {-1, 1};
  default:
    return {-INFINITY, INFINITY};
  }
}

FailureOr<Shape> UnaryOp::inferResultShape() {
  if (getCoefficients().size() != getNumCoefficients(getKind()))
    return emitOpError("expected ")
           << getNumCoefficients(getKind()) << " coefficients, but got "
           << getCoefficients().size();
  if (getKind() == UnaryKind::bitwise_not && holdsReals(getType()))
    return emitOpError("expected integers or bools");
  if (failed(checkScalarResult(*this)))
    return failure();
  return Shape(getShape(getInput()));
}

bool BinaryOp::isComparison() { return isPredicate(getKind()); }

FailureOr<Shape> BinaryOp::inferResultShape() {
  if (isComparison() && !getElementTypeOrSelf(getType()).isInteger(1))
    return emitOpError("expected a comparison to give bools");
  bool isBitwise = getKind() >= BinaryKind::bitwise_and &&
                   getKind() <= BinaryKind::shift_right;
  if (isBitwise && holdsReals(getType()))
    return emitOpError("expected integers or bools");
  if (failed(checkScalarResult(*this)))
    return failure();
  return broadcastOperands(*this);
}

/// Whether each element of `value` is `number`, and training cannot change
/// that.
static bool isAlways(Value value, double number) {
  auto parameter = value.getDefiningOp<ParameterOp>();
  if (!isStored(value) || (parameter && parameter.getTrainable()))
    return false;
  HostTensor values = getStoredValues(value);
  return llvm::all_of(llvm::seq(values.getNumElements()), [&](int64_t index) {
    return values.getElement(index) == number;
  });
}

/// x + 0, x - 0, x * 1, x / 1, 0 + x and 1 * x -> x, whatever the sign of a
/// zero. This is no folder, since armedge-remove-noops runs before rules are
/// matched and must leave them the user's arithmetic.
LogicalResult BinaryOp::canonicalize(BinaryOp op, PatternRewriter &rewriter) {
  BinaryKind kind = op.getKind();
  if (!op.isAddSubOrMul() && kind != BinaryKind::div)
    return rewriter.notifyMatchFailure(op, "it has no neutral element");
  double neutral = kind == BinaryKind::add || kind == BinaryKind::sub ? 0 : 1;
  auto bypass = [&](Value kept, Value other) {
    // A size that is dynamic may be 1, which the other operand would broadcast.
    if (kept.getType() != op.getType() ||
        (!hasStaticShape(kept) && countElements(getShape(other)) != 1) ||
        !isAlways(other, neutral))
      return false;
    rewriter.replaceOp(op, kept);
    return true;
  };
  bool commutes = kind == BinaryKind::add || kind == BinaryKind::mul;
  return success(bypass(op.getLhs(), op.getRhs()) ||
                 (commutes && bypass(op.getRhs(), op.getLhs())));
}

QuantRole BinaryOp::getQuantRole() {
  bool selects = getKind() == BinaryKind::min || getKind() == BinaryKind::max;
  return selects || isComparison() ? QuantRole::Shared : QuantRole::Observed;
}

bool BinaryOp::fusesClamp() { return isAddSubOrMul(); }

bool BinaryOp::isAddSubOrMul() {
  return getKind() == BinaryKind::add || getKind() == BinaryKind::sub ||
         getKind() == BinaryKind::mul;
}

double ClampOp::getLowerBound() { return getMin().value_or(-INFINITY); }
double ClampOp::getUpperBound() { return getMax().value_or(INFINITY); }

FailureOr<Shape> ClampOp::inferResultShape() {
  if (std::isnan(getLowerBound()) || std::isnan(getUpperBound()))
    return emitOpError("expected bounds that are numbers, but got NaN");
  return Shape(getShape(getInput()));
}

FailureOr<Shape> WhereOp::inferResultShape() {
  return broadcastOperands(*this);
}

FailureOr<Shape> PointwiseOp::inferResultShape() {
  return Shape(getShape(getInput()));
}

LogicalResult PointwiseOp::verifyRegions() {
  for (Operation &op : getBody().front())
    if (!isa<UnaryOp, BinaryOp, ClampOp, WhereOp, CastOp, LiteralOp, YieldOp>(
            op))
      return emitOpError("expected only elementwise ops and literals, but got ")
             << op.getName();
  Type vector = RankedTensorType::get({ShapedType::kDynamic},
                                      Float32Type::get(getContext()));
  return checkRegion(*this, getBody(), vector, vector);
}

} // namespace mlir::armedge
