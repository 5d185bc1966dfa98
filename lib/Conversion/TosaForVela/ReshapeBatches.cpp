#include "TosaForVela/Utils/Workaround.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_RESHAPEBATCHESPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

/// `value` in `shape`. Its readers share one such view, because Vela copies the
/// tensor for each.
Value getSharedView(Rebuilder &tosa, Value value, ArrayRef<int64_t> shape) {
  while (auto reshape = value.getDefiningOp<tosa::ReshapeOp>())
    value = reshape.getInput1();
  Operation *reader = &*tosa.builder.getInsertionPoint();
  for (Operation *user : value.getUsers())
    if (isa<tosa::ReshapeOp>(user) && getShape(user->getResult(0)) == shape &&
        user->isBeforeInBlock(reader))
      return user->getResult(0);
  return tosa.reshape(value, shape);
}

/// Both images of `value`, one above the other.
Value stackImages(Rebuilder &tosa, Value value) {
  return getSharedView(tosa, value, getStackedShape(getShape(value)));
}

/// `op` and those that Vela fuses into it.
SmallVector<Operation *> findFusedOps(Operation *op) {
  SmallVector<Operation *> ops{op};
  auto addIfNext = [&](auto isFused) {
    if (ops.back()->hasOneUse() && isFused(*ops.back()->user_begin()))
      ops.push_back(*ops.back()->user_begin());
  };
  addIfNext([](Operation *next) {
    return isa<tosa::RescaleOp>(next) &&
           llvm::all_of(next->getOperands().drop_front(), [](Value operand) {
             return operand.getDefiningOp<tosa::ConstOp>();
           });
  });
  addIfNext(llvm::IsaPred<tosa::ClampOp>);
  return ops;
}

/// A window cannot slide over another rank, so each image gets an op that reads
/// its rows of the stacked tensor.
LogicalResult splitWindowsOfPair(Operation *op, Rebuilder &tosa) {
  if (!isa<tosa::Conv2DOp, tosa::DepthwiseConv2DOp, tosa::TransposeConv2DOp,
           tosa::AvgPool2dOp, tosa::MaxPool2dOp, tosa::ResizeOp>(op) ||
      !isPair(op->getOperand(0)))
    return failure();
  SmallVector<Operation *> ops = findFusedOps(op);
  Value result = ops.back()->getResult(0);
  if (getBits(result) > 32 || result.use_empty())
    return tosa.decline("has no result to join");

  tosa.moveBefore(ops.back());
  Value stacked = stackImages(tosa, op->getOperand(0));
  Shape inputShape(getShape(op->getOperand(0))), shape(getShape(result));
  inputShape[0] = shape[0] = 1;
  SmallVector<Value> images;
  for (int64_t row : {int64_t(0), inputShape[1]}) {
    Value image = tosa.slice(stacked, {0, row, 0, 0}, inputShape);
    for (Operation *step : ops)
      image = tosa.cloneWith(step, image, shape);
    images.push_back(image);
  }
  tosa.rewriter.replaceAllUsesWith(
      result, tosa.reshape(tosa.concat(images, 1), getShape(result)));
  return success();
}

LogicalResult sliceImageOfPair(tosa::SliceOp op, Rebuilder &tosa) {
  Value input = op.getInput1();
  ArrayRef<int64_t> shape = getShape(op);
  if (!isPair(input) || isPair(op) ||
      shape.take_back(3) != getShape(input).take_back(3))
    return tosa.decline("is not one image of two");
  // The first image goes the same way, or Vela would copy the pair for it.
  Shape start = getStart(op);
  start.end()[-3] = std::exchange(start.end()[-4], 0) * shape.end()[-3];
  return tosa.replaceWith(tosa.slice(stackImages(tosa, input), start, shape));
}

/// The operands that hold images, if Vela makes an op of each image of `op`.
OperandRange getImageOperands(Operation *op, const Target &target) {
  OperandRange operands = op->getOperands();
  if (isa<tosa::ConcatOp>(op))
    return operands;
  if (isa<tosa::PadOp, tosa::TileOp>(op))
    return operands.take_front();
  size_t count = isa<tosa::SelectOp>(op) ? 3 : isBinaryElementwise(op) ? 2 : 0;
  bool isFlattened = llvm::all_of(
      op->getOpOperands().take_front(count), [&](OpOperand &operand) {
        ArrayRef<int64_t> shape = getShape(operand.get());
        return countElements(shape) == 1 ||
               (shape == getShape(op->getResult(0)) &&
                !findMovedSlice(skipFusedRescale(operand, target).get()));
      });
  return operands.take_front(isFlattened ? 0 : count);
}

/// Puts `fill` for an axis before the last three, where each has `width`.
Shape lift(ArrayRef<int64_t> values, int64_t fill, size_t width = 1) {
  Shape lifted(values);
  lifted.insert(lifted.end() - 3 * width, width, fill);
  return lifted;
}

/// Other ops get an axis of 1 after the pair's, which Vela then steps through
/// apart from the address arithmetic that is at fault.
LogicalResult liftPair(Operation *op, Rebuilder &tosa) {
  OperandRange images = getImageOperands(op, tosa.target);
  if (llvm::none_of(images, isPair))
    return failure();
  Value result = op->getResult(0);
  int64_t rank = getRank(result);
  if (rank >= tosa.target.limits.maxRank || getBits(result) > 32)
    return tosa.decline("cannot be reshaped");

  SmallVector<Value> operands;
  for (Value image : images)
    operands.push_back(getSharedView(tosa, image, lift(getShape(image), 1)));
  if (bool pads = isa<tosa::PadOp>(op); pads || isa<tosa::TileOp>(op)) {
    Shape amounts = getShapeValues(op->getOperand(1));
    operands.push_back(
        tosa.shape(pads ? lift(amounts, 0, 2) : lift(amounts, 1)));
  }
  Value lifted = tosa.cloneWith(op, operands, lift(getShape(result), 1));
  if (auto concat = lifted.getDefiningOp<tosa::ConcatOp>();
      concat && concat.getAxis() >= rank - 3)
    concat.setAxis(concat.getAxis() + 1);
  return tosa.replaceWith(tosa.reshape(lifted, getShape(result)));
}

struct ReshapeBatchesPass
    : WorkaroundPass<impl::ReshapeBatchesPassBase<ReshapeBatchesPass>,
                     splitWindowsOfPair, sliceImageOfPair, liftPair> {
  using WorkaroundPass::WorkaroundPass;

  FailureOr<Change> transform() override {
    // Only a DMA misses the wait, and only these ops have one in the arena.
    WalkResult search = getOperation().walk([](Operation *op) {
      return isa<tosa::Conv2DOp, tosa::Conv3DOp, tosa::DepthwiseConv2DOp,
                 tosa::TransposeConv2DOp, tosa::GatherOp, tosa::ScatterOp>(op)
                 ? WalkResult::interrupt()
                 : WalkResult::advance();
    });
    if (!search.wasInterrupted())
      return Change::Unchanged;
    return WorkaroundPass::transform();
  }
};

} // namespace
} // namespace vela

} // namespace mlir::armedge
