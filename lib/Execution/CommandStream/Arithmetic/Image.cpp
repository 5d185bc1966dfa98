#include "Arithmetic/Arithmetic.h"

namespace mlir::armedge::npu {

template <typename T>
Image<T>::Image(const Kernel &kernel, const Memory &memory, T padding,
                int64_t pixelStride)
    : outputWidth(kernel.shape[X]) {
  const Window &window = kernel.window;
  const FeatureMap &map = kernel.inputs[0];
  auto [height, width, depth] = map.shape;
  Size2 size, padded;
  for (int axis : {Y, X}) {
    size[axis] = window.getInputSize(axis, kernel.shape[axis]);
    padded[axis] = window.before[axis] + size[axis] + window.after[axis];
  }
  int64_t rowStride = padded[X] * pixelStride;
  windowStrides = {window.stride[Y] * rowStride,
                   window.stride[X] * pixelStride};
  for (int64_t y = 0; y < window.taps[Y]; ++y)
    for (int64_t x = 0; x < window.taps[X]; ++x)
      tapOffsets.push_back(int32_t(y * window.dilation[Y] * rowStride +
                                   x * window.dilation[X] * pixelStride));

  values.assign(padded[Y] * rowStride, padding);
  Operand input(map, map.shape, memory);
  int upscaled = window.upscale != Window::Upscale::None;
  bool isPlain = !upscaled && pixelStride == depth;
  std::vector<T> row(isPlain ? 0 : width * depth);
  for (int64_t y = 0; y < size[Y]; ++y) {
    T *out = &values[(window.before[Y] + y) * rowStride +
                     window.before[X] * pixelStride];
    input.load((y >> upscaled) * width, width, isPlain ? out : row.data());
    for (int64_t x = 0; !isPlain && x < size[X]; ++x, out += pixelStride) {
      if (window.upscale == Window::Upscale::Zeros && (y | x) % 2)
        std::fill_n(out, depth, 0);
      else
        std::copy_n(&row[(x >> upscaled) * depth], depth, out);
    }
  }
}

template struct Image<int16_t>;
template struct Image<int64_t>;

} // namespace mlir::armedge::npu
