#include "Families/Families.h"

namespace mlir::armedge {

static void lowerAsView(Operation *op, Lowering &lowering) {
  lowering.setReshaped(op->getResult(0), op->getOperand(0));
}

static void lowerPermute(PermuteOp op, Lowering &lowering) {
  lowering.setPermuted(op, op.getInput(), op.getOrder());
}

static void lowerSlice(SliceOp op, Lowering &lowering) {
  Shape order = lowering.getOrder(op.getInput());
  Value input = lowering.get(op.getInput(), order).value;
  lowering.set(
      op, lowering.slice(input, findAxis(order, op.getAxis()), op.getRange()),
      order);
}

static void lowerConcat(ConcatOp op, Lowering &lowering) {
  Shape order = lowering.getCommonOrder(op.getInputs(), getShape(op));
  SmallVector<Value> inputs;
  for (Value input : op.getInputs())
    inputs.push_back(lowering.get(input, order).value);
  lowering.set(op, lowering.concat(inputs, findAxis(order, op.getAxis())),
               order);
}

static void lowerExpand(ExpandOp op, Lowering &lowering) {
  Shape order = lowering.getCommonOrder(op.getInput(), getShape(op));
  Value input = lowering.get(op.getInput(), order).value;
  lowering.set(op, lowering.broadcast(input, permuteShape(getShape(op), order)),
               order);
}

static void lowerTile(TileOp op, Lowering &lowering) {
  Shape order = lowering.getOrder(op.getInput());
  Value input = lowering.get(op.getInput(), order).value;
  lowering.set(op, lowering.tile(input, permuteShape(op.getRepeats(), order)),
               order);
}

void attachMovementLowerings(MLIRContext &context) {
  attachLowering<AliasOp, lowerAsView>(context);
  attachLowering<CloneOp, lowerAsView>(context);
  attachLowering<ConcatOp, lowerConcat>(context);
  attachLowering<DropoutOp, lowerAsView, checkNotTraining<DropoutOp>>(context);
  attachLowering<ExpandOp, lowerExpand>(context);
  attachLowering<PermuteOp, lowerPermute>(context);
  attachLowering<ReshapeOp, lowerAsView>(context);
  attachLowering<SliceOp, lowerSlice>(context);
  attachLowering<TileOp, lowerTile>(context);
}

} // namespace mlir::armedge
