#include "armedge/Conversion/VelaBarrier.h"
#include "TosaForVela/Utils/Graph.h"
#include "mlir/Dialect/Tosa/Utils/ConversionUtils.h"

namespace mlir::armedge {

static bool isCopiedByNpu(Type element, const Target &target) {
  if (element.isInteger(1))
    return target.limits.hasLogic;
  return element.isInteger(8) || element.isInteger(16) || element.isInteger(32);
}

/// Copies `value` in the shape that `chooseShape` gives for its own.
static Value copyInShape(OpBuilder &builder, Value value, const Target &target,
                         function_ref<Shape(ArrayRef<int64_t>)> chooseShape) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type || !isCopiedByNpu(type.getElementType(), target))
    return nullptr;
  ImplicitLocOpBuilder located(value.getLoc(), builder);
  auto reshape = [&](Value input, ArrayRef<int64_t> shape) -> Value {
    if (getShape(input) == shape)
      return input;
    return tosa::ReshapeOp::create(located, Type(type.clone(shape)), input,
                                   tosa::getTosaConstShape(located, shape));
  };
  Value input = reshape(
      value, type.getRank() == 0 ? Shape{1} : chooseShape(type.getShape()));
  // Vela makes a CONCAT a copy into a part of its result. It moves no such copy
  // into a consumer, nor into a producer if the part is the whole.
  return reshape(tosa::ConcatOp::create(located, input.getType(),
                                        ValueRange(input), uint32_t(0)),
                 type.getShape());
}

Value createBarrier(OpBuilder &builder, Value value, const Target &target) {
  return copyInShape(builder, value, target, [&](ArrayRef<int64_t> shape) {
    return vela::isPair(value) ? vela::getStackedShape(shape) : Shape(shape);
  });
}

Value createSequencingBarrier(OpBuilder &builder, Value value,
                              const Target &target) {
  return copyInShape(builder, value, target, [](ArrayRef<int64_t> shape) {
    // All pixels go into one row, or if they are one already, into one column.
    int64_t depth = shape.back(), pixels = countElements(shape.drop_back());
    if (pixels == 1)
      return Shape{1, 1, depth, 1};
    return pixels == shape[shape.size() - 2] ? Shape{1, pixels, 1, depth}
                                             : Shape{1, 1, pixels, depth};
  });
}

} // namespace mlir::armedge
