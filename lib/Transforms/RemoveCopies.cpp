#include "Utils/Bypass.h"
#include "armedge/Transforms/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_REMOVECOPIESPASS
#include "armedge/Transforms/Passes.h.inc"

namespace {

struct BypassCopy : OpRewritePattern<ToCopyOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(ToCopyOp op,
                                PatternRewriter &rewriter) const override {
    if (op.getRestrides())
      return rewriter.notifyMatchFailure(op, "it changes the order in memory");
    return bypassIfFolds(op, rewriter);
  }
};

struct RemoveCopiesPass
    : ReportingPass<impl::RemoveCopiesPassBase<RemoveCopiesPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return rewriteWith<BypassCopy>(getOperation());
  }
};

} // namespace

} // namespace mlir::armedge
