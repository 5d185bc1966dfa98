#include "ShapeInference.h"
#include <cmath>

namespace mlir::armedge {

FailureOr<Shape> LogSpectrumOp::inferResultShape() {
  ArrayRef<int64_t> input = getShape(getInput()), basis = getShape(getBasis());
  if (failed(checkValues(*this, "hop", getHop(), 1, 1)) ||
      failed(checkValues(*this, "basis's shape", basis, 3, 1)) ||
      failed(
          checkShape(*this, "a basis", getBasis(), {2, basis[1], basis[2]})) ||
      failed(checkShape(*this, "filters", getFilters(),
                        {ShapedType::kDynamic, basis[1]})))
    return failure();
  if (input.size() != 2 || (!isDynamic(input[1]) && input[1] < basis[2]))
    return emitOpError("expected rows of at least ")
           << basis[2] << " samples, but got " << formatShape(input);
  double floor = getFloor().value_or(0);
  if (!(getExponent() > 0 && getEps() >= 0 && floor >= 0 && getOffset() >= 0) ||
      !std::isfinite(getExponent() + getEps() + floor + getOffset()))
    return emitOpError("expected a positive exponent, and an eps, a floor and "
                       "an offset of at least 0");
  int64_t frames =
      isDynamic(input[1]) ? input[1] : (input[1] - basis[2]) / getHop() + 1;
  return Shape{input[0], frames,
               getFilters() ? getShape(getFilters())[0] : basis[1]};
}

OperandRole LogSpectrumOp::getOperandRole(unsigned index) {
  return index == 0 ? OperandRole::Activation : OperandRole::Coefficient;
}
bool LogSpectrumOp::fusesClamp() { return true; }

} // namespace mlir::armedge
