#include "SpreadKernel.h"
#include "Recipes/Convolution.h"
#include "TosaForVela/Utils/Graph.h"
#include "mlir/IR/Matchers.h"

namespace mlir::armedge {

/// `conv` on an input whose pixels are cut into `parts` each.
static Convolution spreadOver(Convolution conv, int64_t parts) {
  auto spread = [&](ArrayRef<int64_t> shape) {
    return Shape{shape[0], shape[1], shape[2] * parts, shape[3] / parts};
  };
  conv.inputShape = spread(conv.inputShape);
  conv.filter.weights =
      conv.filter.weights.reshaped(spread(conv.filter.weights.getShape()));
  WindowAxis &along = conv.window[1];
  along = {parts, 1, along.padBefore * parts, along.padAfter * parts};
  return conv;
}

/// Vela copies a tensor to reshape it if it has another reader, or is a slice.
static bool isReshapedForFree(Value value) {
  if (isa<BlockArgument>(vela::skipViews(value)))
    return vela::getSoleUse(vela::skipViews(value));
  Operation *producer = vela::getSoleProducer(value);
  return producer && !isa<tosa::SliceOp>(producer);
}

void spreadKernel(tosa::Conv2DOp op, TosaBuilder &tosa) {
  // Beyond this, Vela cuts a kernel into pieces that each idle again.
  static constexpr int64_t kMaxSpreadWidth = 9;
  const Target &target = tosa.target;
  Value input = op.getInput();
  if (!tosa.costs.takesTapsInFours || !hasStaticShape(input) ||
      !hasStaticShape(op.getWeight()) || getBits(input) != 8)
    return;
  ArrayRef<int64_t> pad = op.getPad(), kernel = getShape(op.getWeight());
  ArrayRef<int64_t> stride = op.getStride(), dilation = op.getDilation();
  if (kernel[1] * kernel[2] == 1 || stride[1] != 1 || dilation[1] != 1 ||
      stride[0] > target.limits.maxStride || dilation[0] > kMaxNpuDilation)
    return;
  DenseElementsAttr weights;
  if (!matchPattern(op.getWeight(), m_Constant(&weights)))
    return;
  // Only the shape of this filter counts.
  Convolution plain{
      Shape(getShape(input)),
      Filter::plain(HostTensor::filled(DType::I8, kernel, 1)),
      {{{stride[0], dilation[0], pad[0], pad[1]}, {1, 1, pad[2], pad[3]}}}};

  std::optional<Convolution> best;
  double limit = kWorthwhileShare * plain.estimateCycles(target);
  double fewest = limit;
  for (int64_t parts = 2; parts <= target.limits.maxStride; ++parts) {
    if (kernel[3] % (parts * kConvChannelBlock) != 0 ||
        kernel[2] * parts > kMaxSpreadWidth ||
        plain.getSize(1) * parts > target.limits.maxAxis)
      continue;
    Convolution spread = spreadOver(plain, parts);
    if (double cycles = spread.estimateCycles(target); cycles < fewest)
      std::tie(best, fewest) = std::pair(spread, cycles);
  }
  if (!best)
    return;
  if (!isReshapedForFree(input))
    fewest += tosa.costs.estimateCopy(countElements(plain.inputShape));
  tosa.builder.setInsertionPoint(op);
  tosa.location = op.getLoc();
  if (!tosa.choosesWithSram(Alternative::SpreadKernel, fewest < limit))
    return;

  const WindowAxis &along = best->window[1];
  op.getInputMutable().set(tosa.reshape(input, best->inputShape));
  op.getWeightMutable().set(tosa.constant(weights.reshape(
      weights.getType().clone(best->filter.weights.getShape()))));
  op.setPad({pad[0], pad[1], along.padBefore, along.padAfter});
  op.setStride({stride[0], along.stride});
}

} // namespace mlir::armedge
