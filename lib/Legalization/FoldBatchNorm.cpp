#include "Utils/AffineFolding.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Fitting/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_FOLDBATCHNORMPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

struct FoldIntoWeights : OpRewritePattern<BatchNormOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(BatchNormOp op,
                                PatternRewriter &rewriter) const override {
    WeightedOpInterface producer = getFoldableProducer(op.getInput());
    if (!producer || producer.getChannelAxis() != 1)
      return rewriter.notifyMatchFailure(op, "no weights compute its channels");
    if (op->hasAttr(kKeepFloatMark) && !producer->hasAttr(kKeepFloatMark))
      return rewriter.notifyMatchFailure(op, "it alone stays in float");
    std::optional<ChannelAffine> affine = getChannelAffine(op);
    if (!affine || !allFinite(affine->factors) || !allFinite(affine->offsets))
      return rewriter.notifyMatchFailure(op, "its statistics are not fixed");
    absorbUser(producer, op, *affine, rewriter);
    return success();
  }
};

struct FoldBatchNormPass
    : ReportingPass<impl::FoldBatchNormPassBase<FoldBatchNormPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return rewriteWith<FoldIntoWeights>(getOperation());
  }
};

} // namespace

} // namespace mlir::armedge
