#include "Recipes/Spatial.h"
#include "Recipes/GatherTaps.h"

namespace mlir::armedge {

static Filter reshapeKernel(Filter filter, int64_t height, int64_t width) {
  Shape shape{filter.getNumOutputs(), height, width};
  shape.push_back(filter.weights.getNumElements() / countElements(shape));
  filter.weights = filter.weights.reshaped(shape);
  return filter;
}

/// The planes that each window covers go side by side into the channels, and
/// the windows along the depth into the batch. `planes` is `[N, D, H * W, C]`.
static EncodedValue convolvePlanes(TosaBuilder &tosa,
                                   const EncodedValue &planes, int64_t height,
                                   Filter filter, const Encoding &to,
                                   ArrayRef<WindowAxis> axes) {
  ArrayRef<int64_t> shape = planes.getShape();
  const WindowAxis &along = axes[0];
  int64_t kernel = filter.weights.getDim(1);
  int64_t count = along.countWindows(shape[1], kernel);
  Value padded = padOrCrop(tosa, planes.value, 1, along.padBefore,
                           along.padAfter, planes.encoding.zeroPoint);
  SmallVector<Value> taps;
  for (int64_t tap = 0; tap < kernel; ++tap)
    taps.push_back(
        tosa.slice(padded, 1, {tap * along.dilation, count, along.stride}));
  Value images = tosa.reshape(
      tosa.concat(taps, 3),
      {shape[0] * count, height, shape[2] / height, kernel * shape[3]});
  filter.weights = filter.weights.permuted({0, 2, 3, 1, 4});
  return convolve(
      tosa, planes.with(images),
      reshapeKernel(filter, filter.weights.getDim(1), filter.weights.getDim(2)),
      to, {axes[1], axes[2]});
}

static EncodedValue convolveVolume(TosaBuilder &tosa, const EncodedValue &input,
                                   const Filter &filter, const Encoding &to,
                                   ArrayRef<WindowAxis> axes) {
  ArrayRef<int64_t> shape = input.getShape();
  ArrayRef<int64_t> kernel = filter.weights.getShape().slice(1, 3);
  EncodedValue planes =
      tosa.reshape(input, {shape[0], shape[1], shape[2] * shape[3], shape[4]});
  if (kernel[1] * kernel[2] == 1 && axes[1] == WindowAxis() &&
      axes[2] == WindowAxis() &&
      isKernelLegal({kernel[0], 1}, {axes[0], {}}, tosa.target))
    return convolve(tosa, planes, reshapeKernel(filter, kernel[0], 1), to,
                    {axes[0], {}});
  auto convolveGroup = [&](const EncodedValue &channels, const Filter &group) {
    return convolvePlanes(tosa, channels, shape[2], group, to, axes);
  };
  return kernel[0] == 1 ? convolveGroup(planes, filter)
                        : convolveByGroups(tosa, planes, filter, convolveGroup);
}

static EncodedValue convolveImage(TosaBuilder &tosa, const EncodedValue &input,
                                  const Filter &filter, const Encoding &to,
                                  Window window) {
  if (auto result = convolveGathered(tosa, input, filter, to, window))
    return *result;
  return convolve(tosa, input, filter, to, window);
}

EncodedValue convolveSpatial(TosaBuilder &tosa, const EncodedValue &input,
                             const Filter &filter, const Encoding &to,
                             ArrayRef<WindowAxis> axes) {
  if (axes.size() == 2)
    return convolveImage(tosa, input, filter, to, {axes[0], axes[1]});

  Shape shape(input.getShape());
  EncodedValue result;
  if (axes.size() == 3) {
    result = convolveVolume(tosa, input, filter, to, axes);
  } else {
    // Along W, where the NPU is faster than along H.
    EncodedValue image = tosa.reshape(input, {shape[0], 1, shape[1], shape[2]});
    result = convolveImage(tosa, image,
                           reshapeKernel(filter, 1, filter.weights.getDim(1)),
                           to, {WindowAxis(), axes[0]});
  }
  for (auto [index, along] : llvm::enumerate(axes))
    shape[index + 1] =
        along.countWindows(shape[index + 1], filter.weights.getDim(index + 1));
  shape.back() = filter.getNumOutputs();
  return tosa.reshape(result, shape);
}

} // namespace mlir::armedge
