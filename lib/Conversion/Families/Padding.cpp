#include "Families/Families.h"
#include "Recipes/Window.h"

namespace mlir::armedge {

/// The order is that of the window which follows, if any: the NPU copies whole
/// pixels faster than single elements.
static Shape chooseOrder(PadOp op, Lowering &lowering) {
  Shape order = lowering.getOrder(op.getInput());
  auto isWindow = llvm::IsaPred<ConvOp, PoolOp>;
  if (op->hasOneUse() && isWindow(*op->user_begin()))
    return getChannelsLastOrder(order.size());
  return order;
}

static double getPaddingCode(PadOp op, const Encoding &encoding) {
  if (holdsReals(op.getType()))
    return encoding.encode(op.getValue());
  // For integers and bools, the value converts as in a cast.
  return HostTensor::filled(getRealDType(op.getType()), {}, op.getValue())
      .getElement(0);
}

static void lowerPad(PadOp op, Lowering &lowering) {
  Shape order = chooseOrder(op, lowering);
  EncodedValue input = lowering.get(op.getInput(), order);
  Shape before = permuteShape(op.getBefore(), order);
  Shape after = permuteShape(op.getAfter(), order);
  Value result = input.value;
  if (op.getMode() == PadMode::constant)
    result =
        lowering.pad(result, before, after, getPaddingCode(op, input.encoding));
  else
    for (int64_t axis = order.size() - 1; axis >= 0; --axis)
      result = padFromItself(lowering, result, op.getMode(), axis, before[axis],
                             after[axis]);
  lowering.set(op, result, order);
}

void attachPaddingLowerings(MLIRContext &context) {
  attachLowering<PadOp, lowerPad>(context);
}

} // namespace mlir::armedge
