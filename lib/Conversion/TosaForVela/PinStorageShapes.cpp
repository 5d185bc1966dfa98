#include "TosaForVela/Utils/Fusion.h"
#include "TosaForVela/Utils/Workaround.h"
#include "armedge/Conversion/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_PINSTORAGESHAPESPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

/// Vela rebuilds some ops from their tensors alone, which have the shape of the
/// last view that it removed. A whole slice has a tensor of its own.
struct PinOperandShape : Workaround<Operation *> {
  using Workaround::Workaround;

  size_t countRebuiltOperands(Operation *op) const {
    if (isa<tosa::SelectOp>(op))
      return 3;
    if (target.family == TargetFamily::U85)
      return 0;
    // Vela broadcasts the first operand by another op if both repeat.
    bool repeatsBoth =
        isBinaryElementwise(op) &&
        llvm::none_of(op->getOperands().take_front(2), [&](Value operand) {
          return getShape(operand) == getShape(op->getResult(0));
        });
    return repeatsBoth || isa<tosa::ReduceMinOp>(op) ? 1 : 0;
  }

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    for (OpOperand &use :
         op->getOpOperands().take_front(countRebuiltOperands(op)))
      if (mayBeStoredReshaped(use.get()) && getRank(use.get()) > 0)
        return insertSpacer(rewriter, use, Spacer::WholeSlice, target);
    return rewriter.notifyMatchFailure(op, "operands keep their shapes");
  }
};

/// This pins the result of a REDUCE_MIN, which the U55 lacks.
struct PinMinimumShape : Workaround<tosa::ReduceMinOp> {
  using Workaround::Workaround;

  LogicalResult matchAndRewrite(tosa::ReduceMinOp op,
                                PatternRewriter &rewriter) const override {
    if (target.family == TargetFamily::U85 || !mayBeStoredReshaped(op))
      return rewriter.notifyMatchFailure(op, "result keeps its shape");
    return insertSpacerAfter(rewriter, op, Spacer::WholeSlice, target);
  }
};

/// Vela reads `[..., n]` as `[rows, n, 1]` to reduce or reverse the last axis.
/// If the producer writes that shape too, each element gets a brick of 16
/// channels, in a tensor that is allocated for `[..., n]`.
struct ReshapeAroundLastAxis : Workaround<Operation *> {
  using Workaround::Workaround;

  static bool mayBeWrittenAsColumn(Value value) {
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

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    std::optional<int64_t> axis = getReducedAxis(op);
    if (auto reverse = dyn_cast<tosa::ReverseOp>(op))
      axis = reverse.getAxis();
    if (!axis || isa<tosa::ReduceSumOp>(op) ||
        (isa<tosa::ReverseOp>(op) && getRank(op->getOperand(0)) <= 4 &&
         !isBatch(op->getOperand(0))) ||
        (isa<tosa::ArgMaxOp>(op) && target.family != TargetFamily::U85))
      return failure();
    Value input = op->getOperand(0), result = op->getResult(0);
    if (*axis != getRank(input) - 1 || getShape(input).back() == 1 ||
        !mayBeWrittenAsColumn(input))
      return rewriter.notifyMatchFailure(op, "operand has room for its bricks");

    Rebuilder tosa(rewriter, op, target);
    Shape shape = getShapeAround(getShape(input), *axis);
    Value column = tosa.reshape(input, shape);
    if (isa<tosa::ArgMaxOp>(op))
      shape.erase(shape.begin() + 1);
    else if (!isa<tosa::ReverseOp>(op))
      shape[1] = 1;
    Value rebuilt = tosa.cloneWith(op, column, shape);
    rebuilt.getDefiningOp()->setAttr("axis", rewriter.getI32IntegerAttr(1));
    rewriter.replaceOp(op, tosa.reshape(rebuilt, getShape(result)));
    return success();
  }
};

/// `[1, rows, W, C]`, for a shape of rank 3 or more.
Shape getSingleImageShape(ArrayRef<int64_t> shape) {
  return {1, countElements(shape.drop_back(2)), shape.end()[-2], shape.back()};
}

/// Vela 5.1 flattens the activation of a batch, and then makes the op that it
/// is fused into write in that shape.
struct FlattenActivation : Workaround<Operation *> {
  using Workaround::Workaround;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (!isa<tosa::TableOp, tosa::ClampOp>(op) || !isBatch(op->getOperand(0)))
      return failure();
    Value input = op->getOperand(0);
    if (!getSoleProducer(input) || findMovedSlice(input) ||
        findJoiningUse(op->getResult(0)))
      return rewriter.notifyMatchFailure(op, "is not flattened and fused");
    Rebuilder tosa(rewriter, op, target);
    Shape flat = getSingleImageShape(getShape(input));
    Value result = tosa.cloneWith(op, tosa.reshape(input, flat), flat);
    rewriter.replaceOp(op, tosa.reshape(result, getShape(input)));
    return success();
  }
};

/// Vela flattens the larger operand to rank 4, and leaves a single element in
/// its rank. If that comes first, it then fails to repeat it on the U55.
struct FlattenAfterScalar : Workaround<Operation *> {
  using Workaround::Workaround;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (!isBinaryElementwise(op) || target.family == TargetFamily::U85)
      return failure();
    Value scalar = op->getOperand(0), other = op->getOperand(1);
    ArrayRef<int64_t> shape = getShape(other);
    if (shape.size() <= 4 || countElements(getShape(scalar)) != 1 ||
        countElements(shape) == 1)
      return rewriter.notifyMatchFailure(op, "repeats its operand rightly");
    if (hasSwappableOperands(op)) {
      swapOperands(rewriter, op);
      return success();
    }
    Rebuilder tosa(rewriter, op, target);
    Shape flat = getSingleImageShape(shape);
    std::array operands{tosa.reshape(scalar, Shape(4, 1)),
                        tosa.reshape(other, flat)};
    rewriter.replaceOp(op,
                       tosa.reshape(tosa.cloneWith(op, operands, flat), shape));
    return success();
  }
};

} // namespace
} // namespace vela

namespace {
struct PinStorageShapesPass
    : ReportingPass<impl::PinStorageShapesPassBase<PinStorageShapesPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return vela::workAround<vela::PinOperandShape, vela::PinMinimumShape,
                            vela::ReshapeAroundLastAxis,
                            vela::FlattenActivation, vela::FlattenAfterScalar>(
        getOperation());
  }
};
} // namespace

} // namespace mlir::armedge
