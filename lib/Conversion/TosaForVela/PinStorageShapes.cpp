#include "TosaForVela/Utils/Workaround.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_PINSTORAGESHAPESPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

size_t countRebuiltOperands(Operation *op, const Target &target) {
  if (isa<tosa::SelectOp>(op))
    return 3;
  if (isU85(target))
    return 0;
  // Vela broadcasts the first operand by another op if both repeat.
  bool repeatsBoth =
      isBinaryElementwise(op) &&
      llvm::none_of(op->getOperands().take_front(2), [&](Value operand) {
        return getShape(operand) == getShape(op->getResult(0));
      });
  return repeatsBoth || isa<tosa::ReduceMinOp>(op) ? 1 : 0;
}

/// Vela rebuilds some ops from their tensors alone, which have the shape of the
/// last view that it removed. A whole slice has a tensor of its own.
LogicalResult pinOperandShape(Operation *op, Rebuilder &tosa) {
  for (OpOperand &use :
       op->getOpOperands().take_front(countRebuiltOperands(op, tosa.target)))
    if (mayBeStoredReshaped(use.get()) && getRank(use.get()) > 0)
      return tosa.insertSpacer(use, Spacer::WholeSlice);
  return tosa.decline("operands keep their shapes");
}

/// This pins the result of a REDUCE_MIN, which the U55 lacks.
LogicalResult pinMinimumShape(tosa::ReduceMinOp op, Rebuilder &tosa) {
  if (isU85(tosa.target) || !mayBeStoredReshaped(op))
    return tosa.decline("result keeps its shape");
  return tosa.insertSpacerAfter(op, Spacer::WholeSlice);
}

bool mayBeWrittenAsColumn(Value value) {
  Value source = skipViews(value);
  ArrayRef<int64_t> shape = getShape(source);
  if (!source.getDefiningOp())
    return false;
  if (shape.size() >= 2 && shape.back() == 1 &&
      shape.end()[-2] == getShape(value).back())
    return true;
  // A RESCALE may be fused, and Vela reshapes reductions itself.
  if (auto rescale = source.getDefiningOp<tosa::RescaleOp>()) {
    source = skipViews(rescale.getInput());
    if (getRank(source) > 0 && getShape(source).back() == 1)
      return true;
  }
  return isa_and_present<tosa::ReduceSumOp, tosa::ArgMaxOp, tosa::ReverseOp>(
      source.getDefiningOp());
}

/// Vela reads `[..., n]` as `[rows, n, 1]` to reduce or reverse the last axis.
/// If the producer writes that shape too, each element gets a brick of 16
/// channels, in a tensor that is allocated for `[..., n]`.
LogicalResult reshapeAroundLastAxis(Operation *op, Rebuilder &tosa) {
  std::optional<int64_t> axis = getReducedAxis(op);
  if (auto reverse = dyn_cast<tosa::ReverseOp>(op))
    axis = reverse.getAxis();
  if (!axis || isa<tosa::ReduceSumOp>(op) ||
      (isa<tosa::ReverseOp>(op) && getRank(op->getOperand(0)) <= 4 &&
       !isBatch(op->getOperand(0))) ||
      (isa<tosa::ArgMaxOp>(op) && !isU85(tosa.target)))
    return failure();
  Value input = op->getOperand(0), result = op->getResult(0);
  if (*axis != getRank(input) - 1 || getShape(input).back() == 1 ||
      !mayBeWrittenAsColumn(input))
    return tosa.decline("operand has room for its bricks");

  Shape shape = getShapeAround(getShape(input), *axis);
  Value column = tosa.reshape(input, shape);
  if (isa<tosa::ArgMaxOp>(op))
    shape.erase(shape.begin() + 1);
  else if (!isa<tosa::ReverseOp>(op))
    shape[1] = 1;
  Value rebuilt = tosa.cloneWith(op, column, shape);
  rebuilt.getDefiningOp()->setAttr("axis", tosa.rewriter.getI32IntegerAttr(1));
  return tosa.replaceWith(tosa.reshape(rebuilt, getShape(result)));
}

/// `[1, rows, W, C]`, for a shape of rank 3 or more.
Shape getSingleImageShape(ArrayRef<int64_t> shape) {
  return {1, countElements(shape.drop_back(2)), shape.end()[-2], shape.back()};
}

/// Vela 5.1 flattens the activation of a batch, and then makes the op that it
/// is fused into write in that shape.
LogicalResult flattenActivation(Operation *op, Rebuilder &tosa) {
  if (!isa<tosa::TableOp, tosa::ClampOp>(op) || !isBatch(op->getOperand(0)))
    return failure();
  Value input = op->getOperand(0);
  if (!getSoleProducer(input) || findMovedSlice(input) ||
      findJoiningUse(op->getResult(0)))
    return tosa.decline("is not flattened and fused");
  Shape flat = getSingleImageShape(getShape(input));
  Value result = tosa.cloneWith(op, tosa.reshape(input, flat), flat);
  return tosa.replaceWith(tosa.reshape(result, getShape(input)));
}

/// Vela flattens the larger operand to rank 4, and leaves a single element in
/// its rank. If that comes first, it then fails to repeat it on the U55.
LogicalResult flattenAfterScalar(Operation *op, Rebuilder &tosa) {
  if (!isBinaryElementwise(op) || isU85(tosa.target))
    return failure();
  Value scalar = op->getOperand(0), other = op->getOperand(1);
  ArrayRef<int64_t> shape = getShape(other);
  if (shape.size() <= 4 || countElements(getShape(scalar)) != 1 ||
      countElements(shape) == 1)
    return tosa.decline("repeats its operand rightly");
  if (hasSwappableOperands(op))
    return tosa.swapOperands();
  Shape flat = getSingleImageShape(shape);
  std::array operands{tosa.reshape(scalar, Shape(4, 1)),
                      tosa.reshape(other, flat)};
  return tosa.replaceWith(
      tosa.reshape(tosa.cloneWith(op, operands, flat), shape));
}

struct PinStorageShapesPass
    : WorkaroundPass<impl::PinStorageShapesPassBase<PinStorageShapesPass>,
                     pinOperandShape, pinMinimumShape, reshapeAroundLastAxis,
                     flattenActivation, flattenAfterScalar> {
  using WorkaroundPass::WorkaroundPass;
};

} // namespace
} // namespace vela

} // namespace mlir::armedge
