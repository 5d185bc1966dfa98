#include "TosaForVela/Utils/Graph.h"
#include "TosaForVela/Utils/Workaround.h"
#include "armedge/Conversion/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_UNSHAREWEIGHTSPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

struct UnshareDepthwiseWeights : Workaround<tosa::DepthwiseConv2DOp> {
  using Workaround::Workaround;

  LogicalResult matchAndRewrite(tosa::DepthwiseConv2DOp op,
                                PatternRewriter &rewriter) const override {
    auto weights = op.getWeight().getDefiningOp<tosa::ConstOp>();
    if (!weights || weights->hasOneUse())
      return rewriter.notifyMatchFailure(op, "shares no constant");
    rewriter.setInsertionPoint(op);
    Value own = rewriter.clone(*weights)->getResult(0);
    rewriter.modifyOpInPlace(op, [&] { op.getWeightMutable().set(own); });
    return success();
  }
};

} // namespace
} // namespace vela

namespace {
struct UnshareWeightsPass
    : ReportingPass<impl::UnshareWeightsPassBase<UnshareWeightsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return vela::workAround<vela::UnshareDepthwiseWeights>(getOperation());
  }
};
} // namespace

} // namespace mlir::armedge
