#include "Decompositions/Decompositions.h"
#include "armedge/Fitting/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_DECOMPOSEPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {
struct DecomposePass : ReportingPass<impl::DecomposePassBase<DecomposePass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    RewritePatternSet patterns(&getContext());
    // First, so that the others meet operands of one kind.
    populatePromotionDecompositions(patterns);
    populateArithmeticDecompositions(patterns);
    populateLogicDecompositions(patterns);
    populateMovementDecompositions(patterns);
    populateReductionDecompositions(patterns);
    populateWeightDecompositions(patterns);
    return applyPatterns(getOperation(), std::move(patterns));
  }
};
} // namespace

} // namespace mlir::armedge
