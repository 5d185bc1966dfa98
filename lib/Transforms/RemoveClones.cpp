#include "Utils/Bypass.h"
#include "armedge/Transforms/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_REMOVECLONESPASS
#include "armedge/Transforms/Passes.h.inc"

namespace {

bool joinsInputToOutput(CloneOp op) {
  return isa<BlockArgument>(op.getInput()) &&
         llvm::any_of(op->getUsers(), llvm::IsaPred<func::ReturnOp>);
}

struct BypassClone : OpRewritePattern<CloneOp> {
  BypassClone(MLIRContext *context, const RemoveClonesPassOptions &options)
      : Base(context), options(options) {}

  LogicalResult matchAndRewrite(CloneOp op,
                                PatternRewriter &rewriter) const override {
    if (op.getRestrides() && !options.ignoreStrides)
      return rewriter.notifyMatchFailure(op, "it changes the order in memory");
    if (options.keepIo && joinsInputToOutput(op))
      return rewriter.notifyMatchFailure(op, "it returns an input");
    return bypassIfFolds(op, rewriter);
  }

  RemoveClonesPassOptions options;
};

struct RemoveClonesPass
    : ReportingPass<impl::RemoveClonesPassBase<RemoveClonesPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return rewriteWith<BypassClone>(
        getOperation(), RemoveClonesPassOptions{
                            .keepIo = keepIo, .ignoreStrides = ignoreStrides});
  }
};

} // namespace

} // namespace mlir::armedge
