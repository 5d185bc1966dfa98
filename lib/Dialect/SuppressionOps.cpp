#include "ShapeInference.h"

namespace mlir::armedge {

FailureOr<Shape> NmsOp::inferResultShape() {
  Shape shape(getShape(getScores()));
  if (shape.empty() || (shape.size() > 1 && !getCount()))
    return emitOpError("expected one row of scores, or several and a count, "
                       "but got ")
           << formatShape(shape);
  if (failed(checkShape(*this, "boxes", getBoxes(), {shape.back(), 4})) ||
      (getEligible() &&
       failed(checkShape(*this, "eligible", getEligible(), shape))) ||
      (getCount() && failed(checkValues(*this, "count", *getCount(), 1, 0))))
    return failure();
  shape.back() = getCount().value_or(ShapedType::kDynamic);
  return shape;
}

} // namespace mlir::armedge
