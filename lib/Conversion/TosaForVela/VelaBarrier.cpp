#include "armedge/Conversion/VelaBarrier.h"
#include "TosaForVela/Utils/Graph.h"
#include "mlir/Dialect/Tosa/Utils/ConversionUtils.h"

namespace mlir::armedge {

static bool isCopiedByNpu(Type element, const Target &target) {
  if (element.isInteger(1))
    return target.limits.hasLogic;
  return element.isInteger(8) || element.isInteger(16) || element.isInteger(32);
}

Value createBarrier(OpBuilder &builder, Value value, const Target &target) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type || !isCopiedByNpu(type.getElementType(), target))
    return nullptr;
  ImplicitLocOpBuilder located(value.getLoc(), builder);
  // Vela makes a CONCAT a copy into a part of its result. It moves no such copy
  // into a consumer, nor into a producer if the part is the whole.
  auto copy = [&](Value input) -> Value {
    return tosa::ConcatOp::create(located, input.getType(), ValueRange(input),
                                  uint32_t(0));
  };
  if (type.getRank() > 0 && !vela::isPair(value))
    return copy(value);
  auto reshape = [&](Value input, ArrayRef<int64_t> shape) -> Value {
    return tosa::ReshapeOp::create(located, Type(type.clone(shape)), input,
                                   tosa::getTosaConstShape(located, shape));
  };
  Shape copied =
      type.getRank() == 0 ? Shape{1} : vela::getStackedShape(type.getShape());
  return reshape(copy(reshape(value, copied)), type.getShape());
}

} // namespace mlir::armedge
