#include "Utils/PlainLayers.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"
#include "armedge/Kernels/Linear.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_COMPOSELAYERSPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// Whether `layer` only mixes the channels of each pixel.
bool mixesInPlace(WeightedOpInterface layer) {
  auto conv = dyn_cast<ConvOp>(*layer);
  return !conv ||
         (countElements(getShape(conv.getWeight()).drop_front(2)) == 1 &&
          countElements(conv.getStride()) == 1 && !hasPadding(layer));
}

bool isCheaperComposed(WeightedOpInterface first, WeightedOpInterface second) {
  // The estimates are rough, and a small gain is not worth a layer that rules
  // and reports can no longer tell apart, nor much more flash.
  static constexpr double kLargestShare = 0.95, kLeastGain = 1000;
  static constexpr int64_t kMostGrowth = 2;
  CostModel costs = CostModel::of(getTarget(first));
  ConvolutionSize front = getLayerSize(first), back = getLayerSize(second);
  ConvolutionSize both = front;
  both.outputs = back.outputs;
  both.weights = front.weights / front.outputs * back.outputs;
  both.zeroWeights = 0;
  double apart =
      costs.estimateConvolution(front) + costs.estimateConvolution(back);
  return both.weights <= kMostGrowth * (front.weights + back.weights) &&
         costs.estimateConvolution(both) <
             std::min(kLargestShare * apart, apart - kLeastGain);
}

bool composeWithProducer(Operation *op) {
  WeightedOpInterface second = getMixableLayer(op);
  if (!second || !second.getInput().hasOneUse() || !mixesInPlace(second))
    return false;
  WeightedOpInterface first =
      getMixableLayer(second.getInput().getDefiningOp());
  if (!first || first.getChannelAxis() != second.getChannelAxis() ||
      first->getDiscardableAttrDictionary() !=
          op->getDiscardableAttrDictionary() ||
      !isCheaperComposed(first, second))
    return false;

  int64_t between = first.getNumOutputChannels();
  HostTensor front = getStoredTensor(first.getWeight());
  Shape shape(front.getShape());
  shape.front() = second.getNumOutputChannels();
  HostTensor back =
      getStoredTensor(second.getWeight()).reshaped({shape.front(), between});
  HostTensor weights = multiplyMatrices(
      back, front.reshaped({between, front.getNumElements() / between}));
  if (first.getBias() || second.getBias())
    first.setStoredBias(applyLinear(copyBias(first), back, copyBias(second)));
  setWeights(first, weights.reshaped(shape));
  first.getResult().setType(second.getResult().getType());
  first->setLoc(
      FusedLoc::get(op->getContext(), {first->getLoc(), op->getLoc()}));
  second.getResult().replaceAllUsesWith(first.getResult());
  op->erase();
  return true;
}

struct ComposeLayersPass
    : ReportingPass<impl::ComposeLayersPassBase<ComposeLayersPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return rewriteFloatOps(getOperation(), composeWithProducer);
  }
};

} // namespace

} // namespace mlir::armedge
