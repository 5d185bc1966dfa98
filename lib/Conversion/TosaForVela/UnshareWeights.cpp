#include "TosaForVela/Utils/Workaround.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_UNSHAREWEIGHTSPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

LogicalResult unshareDepthwiseWeights(tosa::DepthwiseConv2DOp op,
                                      Rebuilder &tosa) {
  auto weights = op.getWeight().getDefiningOp<tosa::ConstOp>();
  if (!weights || weights->hasOneUse())
    return tosa.decline("shares no constant");
  tosa.rewriter.setInsertionPoint(op);
  Value own = tosa.rewriter.clone(*weights)->getResult(0);
  tosa.rewriter.modifyOpInPlace(op, [&] { op.getWeightMutable().set(own); });
  return success();
}

struct UnshareWeightsPass
    : WorkaroundPass<impl::UnshareWeightsPassBase<UnshareWeightsPass>,
                     unshareDepthwiseWeights> {
  using WorkaroundPass::WorkaroundPass;
};

} // namespace
} // namespace vela

} // namespace mlir::armedge
