#include "Recipes/Convolution.h"
#include "TosaForVela/Utils/Graph.h"
#include "TosaForVela/Utils/Workaround.h"
#include "armedge/Conversion/Passes.h"
#include "armedge/Conversion/VelaBarrier.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_REALIZEPADDINGPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

/// Vela makes an op of each phase of a large dilation. If the image is smaller
/// than the dilation, some of them read nothing but padding.
template <typename OpT>
struct RealizePadding : Workaround<OpT> {
  using Workaround<OpT>::Workaround;

  LogicalResult matchAndRewrite(OpT op,
                                PatternRewriter &rewriter) const override {
    ArrayRef<int64_t> pad = op.getPad(), dilation = op.getDilation();
    Value image = op.getInput();
    auto hasEmptyPhase = [&](size_t axis) {
      return getShape(image)[axis + 1] < dilation[axis] &&
             pad[2 * axis] + pad[2 * axis + 1] > 0;
    };
    std::optional<int64_t> zeroPoint = getSplatValue(op.getInputZp());
    if (*llvm::max_element(dilation) <= kMaxNpuDilation || !zeroPoint ||
        getBits(image) > 16 || (!hasEmptyPhase(0) && !hasEmptyPhase(1)))
      return rewriter.notifyMatchFailure(op, "each phase reads the image");

    Rebuilder tosa(rewriter, op, this->target);
    image = tosa.pad(image, {0, pad[0], pad[2], 0}, {0, pad[1], pad[3], 0},
                     double(*zeroPoint));
    // Vela would turn a PAD with zeros back into padding.
    if (*zeroPoint == 0)
      image = createBarrier(tosa.builder, image, this->target);
    rewriter.modifyOpInPlace(op, [&] {
      op.getInputMutable().set(image);
      op.setPad({0, 0, 0, 0});
    });
    return success();
  }
};

} // namespace
} // namespace vela

namespace {
struct RealizePaddingPass
    : ReportingPass<impl::RealizePaddingPassBase<RealizePaddingPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return vela::workAround<vela::RealizePadding<tosa::Conv2DOp>,
                            vela::RealizePadding<tosa::DepthwiseConv2DOp>>(
        getOperation());
  }
};
} // namespace

} // namespace mlir::armedge
