#include "armedge/Fitting/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_FOLDPADDINGPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// The batch and the channels.
constexpr int64_t kLeadingAxes = 2;

Shape addPadding(ArrayRef<int64_t> spatial, ArrayRef<int64_t> perAxis) {
  Shape sums;
  for (auto [own, added] :
       llvm::zip_equal(spatial, perAxis.drop_front(kLeadingAxes)))
    sums.push_back(own + added);
  return sums;
}

struct FoldPadIntoConv : OpRewritePattern<ConvOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(ConvOp op,
                                PatternRewriter &rewriter) const override {
    auto pad = op.getInput().getDefiningOp<PadOp>();
    if (!pad || op.getTransposed() || pad.getMode() != PadMode::constant ||
        pad.getValue() != 0)
      return rewriter.notifyMatchFailure(op, "its input is not zero-padded");
    for (int64_t axis : llvm::seq(kLeadingAxes))
      if (pad.getBefore()[axis] != 0 || pad.getAfter()[axis] != 0)
        return rewriter.notifyMatchFailure(op, "the padding is not spatial");

    rewriter.modifyOpInPlace(op, [&] {
      op.getInputMutable().assign(pad.getInput());
      op.setPadBefore(addPadding(op.getPadBefore(), pad.getBefore()));
      op.setPadAfter(addPadding(op.getPadAfter(), pad.getAfter()));
      op->setLoc(rewriter.getFusedLoc({op.getLoc(), pad.getLoc()}));
    });
    return success();
  }
};

struct FoldSliceIntoConv : OpRewritePattern<SliceOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(SliceOp op,
                                PatternRewriter &rewriter) const override {
    auto conv = op.getInput().getDefiningOp<ConvOp>();
    if (!conv || !conv->hasOneUse() || conv.getTransposed())
      return rewriter.notifyMatchFailure(op, "it follows no convolution");
    int64_t axis = op.getAxis() - kLeadingAxes;
    int64_t size = getShape(conv)[op.getAxis()];
    if (axis < 0 || op.getStep() != 1 || !op.getDynamicSizes().empty() ||
        ShapedType::isDynamic(size))
      return rewriter.notifyMatchFailure(op, "it is no fixed spatial crop");

    SliceRange range = op.getRange();
    Shape before(conv.getPadBefore()), after(conv.getPadAfter());
    before[axis] -= range.first * conv.getStride()[axis];
    after[axis] -= (size - range.first - range.count) * conv.getStride()[axis];
    if (range.count == 0 || before[axis] < 0 || after[axis] < 0)
      return rewriter.notifyMatchFailure(op, "it cuts more than the padding");
    rewriter.modifyOpInPlace(conv, [&] {
      conv.setPadBefore(before);
      conv.setPadAfter(after);
      conv.getResult().setType(op.getType());
    });
    rewriter.replaceOp(op, conv.getResult());
    return success();
  }
};

struct FoldPaddingPass
    : ReportingPass<impl::FoldPaddingPassBase<FoldPaddingPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return rewriteWith<FoldPadIntoConv, FoldSliceIntoConv>(getOperation());
  }
};

} // namespace

} // namespace mlir::armedge
