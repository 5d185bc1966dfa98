#include "Families/Families.h"
#include "Recipes/Spatial.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Sparsity.h"

namespace mlir::armedge {

static SmallVector<WindowAxis> getAxes(ConvOp op) {
  SmallVector<WindowAxis> axes;
  for (auto [stride, dilation, before, after] :
       llvm::zip_equal(op.getStride(), op.getDilation(), op.getPadBefore(),
                       op.getPadAfter()))
    axes.push_back({stride, dilation, before, after});
  return axes;
}

static MaybeRefusal checkConv(ConvOp op, const Target &target) {
  const TargetLimits &limits = target.limits;
  SmallVector<WindowAxis> axes = getAxes(op);
  Shape kernel = padToRank(getShape(op.getWeight()).drop_front(2), 3);
  axes.insert(axes.begin(), 3 - axes.size(), WindowAxis());
  if (!isKernelLegal({kernel[1], kernel[2]}, {axes[1], axes[2]}, target))
    return Refusal{
        llvm::formatv("its kernel is too large: one side may span {0} "
                      "elements, and the whole {1}",
                      limits.maxConvKernelHeight,
                      std::min(limits.maxConvKernelArea, kMaxTosaKernel)),
        "use several layers with smaller kernels"};
  if (MaybeRefusal refusal = checkChannels(op, target))
    return refusal;
  if (getShape(op.getInput())[1] / op.getGroups() * kernel[0] > limits.maxAxis)
    return Refusal{llvm::formatv("its kernel's depth times its channels "
                                 "exceeds {0}",
                                 limits.maxAxis),
                   "use several narrower layers"};
  return kLegal;
}

/// Returns them as `[outputs, kernel..., inputs / groups]`.
static HostTensor getWeights(ConvOp op) {
  HostTensor weights = getStoredTensor(op.getWeight());
  Shape shape(weights.getShape());
  if (!op.getTransposed())
    return weights.permuted(getChannelsLastOrder(shape.size()));
  int64_t groups = op.getGroups(), inputs = shape[0] / groups;
  HostTensor byGroup =
      weights.reshaped({groups, inputs, weights.getNumElements() / shape[0]});
  shape.erase(shape.begin());
  shape.front() *= groups;
  shape.push_back(inputs);
  return byGroup.permuted({0, 2, 1}).reshaped(shape);
}

/// Whether `op` only scales and shifts each channel of an image.
static bool scalesChannels(ConvOp op) {
  return getRank(op) == 4 && !op.getTransposed() &&
         countElements(getShape(op.getWeight())) == op.getGroups() &&
         llvm::all_of(getAxes(op), [](const WindowAxis &axis) {
           return axis == WindowAxis();
         });
}

static void lowerConv(ConvOp op, Lowering &lowering) {
  Shape order = lowering.getImageOrder(getRank(op));
  Filter filter = Filter::of(getWeights(op), op.getWeight(), op.getBias())
                      .withRoomForBias(lowering.getEncoding(op.getInput()),
                                       lowering.getEncoding(op));
  filter.groups = op.getGroups();
  filter.isSparse = SparsePattern::of(op).has_value();
  SmallVector<WindowAxis> axes = getAxes(op);
  if (lowering.areImagesTurned) {
    filter.weights = filter.weights.permuted({0, 2, 1, 3});
    std::swap(axes[0], axes[1]);
  }
  auto recipe = op.getTransposed() ? convolveTransposed : convolveSpatial;
  EncodedValue input = lowering.get(op.getInput(), order);
  if (scalesChannels(op)) {
    input = asWidePixels(lowering, input);
    filter = filter.repeated(input.getShape().back() / filter.groups);
  }
  EncodedValue result =
      recipe(lowering, input, filter, lowering.getEncoding(op), axes);
  // Vela fuses an activation only if no reshape comes before it.
  lowering.set(op, skipReshape(result.value), order);
}

void attachConvolutionLowerings(MLIRContext &context) {
  attachLowering<ConvOp, lowerConv, checkConv>(context);
}

} // namespace mlir::armedge
