#include "Recipes/Convolution.h"
#include "TosaForVela/Utils/Workaround.h"
#include "armedge/Conversion/VelaBarrier.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_REALIZEPADDINGPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

/// Vela makes an op of each phase of a large dilation. If the image is smaller
/// than the dilation, some of them read nothing but padding.
template <typename OpT>
LogicalResult realizePadding(OpT op, Rebuilder &tosa) {
  ArrayRef<int64_t> pad = op.getPad(), dilation = op.getDilation();
  Value image = op.getInput();
  auto hasEmptyPhase = [&](size_t axis) {
    return getShape(image)[axis + 1] < dilation[axis] &&
           pad[2 * axis] + pad[2 * axis + 1] > 0;
  };
  std::optional<int64_t> zeroPoint = getSplatValue(op.getInputZp());
  if (*llvm::max_element(dilation) <= kMaxNpuDilation || !zeroPoint ||
      getBits(image) > 16 || (!hasEmptyPhase(0) && !hasEmptyPhase(1)))
    return tosa.decline("each phase reads the image");

  image = tosa.pad(image, {0, pad[0], pad[2], 0}, {0, pad[1], pad[3], 0},
                   double(*zeroPoint));
  // Vela would turn a PAD with zeros back into padding.
  if (*zeroPoint == 0)
    image = createBarrier(tosa.builder, image, tosa.target);
  tosa.rewriter.modifyOpInPlace(op, [&] {
    op.getInputMutable().set(image);
    op.setPad({0, 0, 0, 0});
  });
  return success();
}

struct RealizePaddingPass
    : WorkaroundPass<impl::RealizePaddingPassBase<RealizePaddingPass>,
                     realizePadding<tosa::Conv2DOp>,
                     realizePadding<tosa::DepthwiseConv2DOp>> {
  using WorkaroundPass::WorkaroundPass;
};

} // namespace
} // namespace vela

} // namespace mlir::armedge
