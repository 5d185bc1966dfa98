#include "armedge/Quantization/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_FOLDSLICEDCONCATSPASS
#include "armedge/Quantization/Passes.h.inc"

namespace {

struct SliceFromOperand : OpRewritePattern<SliceOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(SliceOp op,
                                PatternRewriter &rewriter) const override {
    auto concat = op.getInput().getDefiningOp<ConcatOp>();
    if (!concat || concat.getAxis() != op.getAxis() ||
        ShapedType::isDynamic(getShape(concat)[op.getAxis()]) ||
        !op.getDynamicSizes().empty() || op.getRange().count == 0)
      return rewriter.notifyMatchFailure(op, "it does not cut across a concat");
    auto [first, count, step] = op.getRange();
    for (Value operand : concat.getInputs()) {
      int64_t size =
          getRank(operand) == getRank(op) ? getShape(operand)[op.getAxis()] : 0;
      if (first >= size) {
        first -= size;
        continue;
      }
      int64_t last = first + (count - 1) * step;
      if (last >= size)
        break;
      if (count == size) {
        rewriter.replaceOp(op, operand);
        return success();
      }
      rewriter.modifyOpInPlace(op, [&] {
        op.getInputMutable().set(operand);
        op.setStart(first);
        op.setEnd(last + 1);
      });
      return success();
    }
    return rewriter.notifyMatchFailure(op, "it spans several operands");
  }
};

struct FoldSlicedConcatsPass
    : ReportingPass<impl::FoldSlicedConcatsPassBase<FoldSlicedConcatsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return rewriteWith<SliceFromOperand>(getOperation());
  }
};

} // namespace

} // namespace mlir::armedge
