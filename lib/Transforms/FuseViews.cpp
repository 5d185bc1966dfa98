#include "armedge/Dialect/ReshapeChains.h"
#include "armedge/Transforms/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_FUSEVIEWSPASS
#include "armedge/Transforms/Passes.h.inc"

namespace {

struct FuseViewsPass : ReportingPass<impl::FuseViewsPassBase<FuseViewsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(fuseReshapeChain);
    return applyPatterns(getOperation(), std::move(patterns));
  }
};

} // namespace

} // namespace mlir::armedge
