#include "Utils/Bypass.h"
#include "armedge/Transforms/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_REMOVENOOPSPASS
#include "armedge/Transforms/Passes.h.inc"

namespace {

/// armedge-remove-clones and armedge-remove-copies have rules of their own for
/// the copies that keep the order in memory.
bool isPlainCopy(Operation *op) {
  auto clone = dyn_cast<CloneOp>(op);
  auto copy = dyn_cast<ToCopyOp>(op);
  return (clone && !clone.getRestrides()) || (copy && !copy.getRestrides());
}

struct BypassNoop : RewritePattern {
  BypassNoop(MLIRContext *context, bool keepsDetach)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/1, context),
        keepsDetach(keepsDetach) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (isPlainCopy(op))
      return rewriter.notifyMatchFailure(op, "another pass removes it");
    // Only training needs a detach, which therefore does not fold.
    auto alias = dyn_cast<AliasOp>(op);
    if (!alias || keepsDetach || alias.getType() != alias.getInput().getType())
      return bypassIfFolds(op, rewriter);
    bypass(op, alias.getInput(), rewriter);
    return success();
  }

  bool keepsDetach;
};

struct RemoveNoopsPass
    : ReportingPass<impl::RemoveNoopsPassBase<RemoveNoopsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return rewriteWith<BypassNoop>(getOperation(),
                                   preserveTrainable.getValue());
  }
};

} // namespace

} // namespace mlir::armedge
