#include "ShapeInference.h"
#include <cmath>

namespace mlir::armedge {

static FailureOr<Shape> getReducedShape(Operation *op, Value input,
                                        ArrayRef<int64_t> axes) {
  if (failed(checkAxes(op, axes, input)))
    return failure();
  Shape shape(getShape(input));
  for (int64_t axis : axes)
    shape[axis] = 1;
  return shape;
}

static FailureOr<Shape> getUnchangedShape(Operation *op, Value input,
                                          ArrayRef<int64_t> axes) {
  if (failed(checkAxes(op, axes, input)))
    return failure();
  return Shape(getShape(input));
}

FailureOr<Shape> ReduceOp::inferResultShape() {
  return getReducedShape(*this, getInput(), getAxes());
}

QuantRole ReduceOp::getQuantRole() {
  bool selects = getKind() == ReduceKind::max || getKind() == ReduceKind::min;
  return selects ? QuantRole::Shared : QuantRole::Observed;
}

FailureOr<Shape> MagnitudeOp::inferResultShape() {
  if (getInputs().empty() || getFactors().size() != getInputs().size())
    return emitOpError("expected some inputs, and a factor for each");
  auto isPositive = [](double x) { return std::isfinite(x) && x > 0; };
  if (!llvm::all_of(getFactors(), isPositive) ||
      !(getEps() == 0 || isPositive(getEps())))
    return emitOpError("expected positive factors, and an eps of at least 0");
  if (getAxes().empty())
    return broadcastOperands(*this);
  if (getInputs().size() > 1)
    return emitOpError("expected a single input to sum along axes");
  return getReducedShape(*this, getInputs().front(), getAxes());
}

FailureOr<Shape> CumsumOp::inferResultShape() {
  return getUnchangedShape(*this, getInput(), getAxis());
}

FailureOr<Shape> ArgmaxOp::inferResultShape() {
  return getReducedShape(*this, getInput(), getAxis());
}

FailureOr<Shape> SortOp::inferResultShape() {
  Type elements = getType().getElementType();
  if (getIndices() ? !elements.isInteger(32) && !elements.isInteger(64)
                   : elements != getInput().getType().getElementType())
    return emitOpError("cannot return elements of type ") << elements;
  return getUnchangedShape(*this, getInput(), getAxis());
}

std::pair<double, double> SoftmaxOp::getCodomain() {
  if (getLog())
    return {-INFINITY, 0};
  return {0, 1};
}

FailureOr<Shape> SoftmaxOp::inferResultShape() {
  return getUnchangedShape(*this, getInput(), getAxis());
}

static OperandRole getNormOperandRole(unsigned index) {
  return index == 0 ? OperandRole::Activation : OperandRole::Coefficient;
}

FailureOr<Shape> NormalizeOp::inferResultShape() {
  for (Value coefficient : getOperands().drop_front())
    if (failed(checkBroadcastsTo(*this, coefficient, getShape(getInput()))))
      return failure();
  return getUnchangedShape(*this, getInput(), getAxes());
}

OperandRole NormalizeOp::getOperandRole(unsigned index) {
  return getNormOperandRole(index);
}

FailureOr<Shape> BatchNormOp::inferResultShape() {
  if (failed(checkAxis(*this, 1, getInput())))
    return failure();
  ArrayRef<int64_t> shape = getShape(getInput());
  for (Value coefficient : getOperands().drop_front())
    if (failed(checkShape(*this, "statistics", coefficient, shape[1])))
      return failure();
  return Shape(shape);
}

OperandRole BatchNormOp::getOperandRole(unsigned index) {
  return getNormOperandRole(index);
}

void BatchNormOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  // It updates the running statistics.
  if (getTraining())
    effects.emplace_back(MemoryEffects::Write::get());
}

} // namespace mlir::armedge
