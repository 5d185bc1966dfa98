#include "Arithmetic/Arithmetic.h"

namespace mlir::armedge::npu {

/// The real taps of a window along one axis.
static int64_t countInside(const Kernel &kernel, int axis, int64_t output) {
  const Window &window = kernel.window;
  int64_t size = window.getInputSize(axis, kernel.shape[axis]), count = 0;
  for (int64_t tap = 0; tap < window.taps[axis]; ++tap) {
    int64_t at = output * window.stride[axis] + tap * window.dilation[axis] -
                 window.before[axis];
    count += at >= 0 && at < size;
  }
  return count;
}

/// Rounds halves away from zero.
static Error divideByTaps(const Kernel &kernel, int64_t pixel,
                          MutableArrayRef<int64_t> sums) {
  int64_t count = countInside(kernel, Y, pixel / kernel.shape[X]) *
                  countInside(kernel, X, pixel % kernel.shape[X]);
  if (count == 0)
    return makeFault("it averages a window that is all padding");
  for (int64_t &sum : sums)
    sum = (2 * sum + (sum < 0 ? -count : count)) / (2 * count);
  return Error::success();
}

/// Joins the taps of one window, channel by channel.
static void foldWindow(const Image<int64_t> &image, int64_t pixel,
                       MutableArrayRef<int64_t> out, Elementwise::Mode mode) {
  const int64_t *window = image.getWindow(pixel);
  std::copy_n(window, out.size(), out.data());
  Elementwise join{mode};
  for (int32_t offset : llvm::drop_begin(image.tapOffsets))
    TileLoops::get().combine(join, 64, out, window + offset);
}

static Error poolPixel(const Kernel &kernel, Pooling work,
                       const Image<int64_t> &image, int64_t pixel,
                       MutableArrayRef<int64_t> out) {
  const int64_t *window = image.getWindow(pixel);
  if (work == Pooling::Max) {
    foldWindow(image, pixel, out, Elementwise::Mode::Max);
  } else if (work == Pooling::Min) {
    foldWindow(image, pixel, out, Elementwise::Mode::Min);
  } else if (work == Pooling::ReduceSum) {
    out[0] = 0;
    for (int32_t offset : image.tapOffsets)
      out[0] += TileLoops::get().sum(
          ArrayRef(window + offset, kernel.inputs[0].shape[C]));
  } else if (work == Pooling::ArgMax) {
    for (auto [c, index] : llvm::enumerate(out)) {
      auto first = std::ranges::max_element(
          image.tapOffsets, {}, [&](int32_t at) { return window[at + c]; });
      index = (first - image.tapOffsets.begin()) << 16;
    }
  } else {
    foldWindow(image, pixel, out, Elementwise::Mode::Add);
  }
  return work == Pooling::Average ? divideByTaps(kernel, pixel, out)
                                  : Error::success();
}

/// Copies and sums over channels are most of the pools, and need no image.
static TileArithmetic preparePointwise(const Kernel &kernel, Pooling work,
                                       const Memory &memory) {
  const FeatureMap &map = kernel.inputs[0];
  int64_t depth = map.shape[C];
  auto compute = [=,
                  input = Operand(map, map.shape, memory)](const Tile &tile) {
    if (work != Pooling::ReduceSum) {
      input.load(tile.firstPixel, tile.pixels, tile.values.data());
      return Error::success();
    }
    SmallVector<int64_t, 1024> channels;
    channels.resize_for_overwrite(depth);
    for (auto [pixel, sum] : llvm::enumerate(tile.values)) {
      input.load(tile.firstPixel + pixel, 1, channels.data());
      sum = TileLoops::get().sum(channels);
    }
    return Error::success();
  };
  return {std::move(compute), depth};
}

TileArithmetic preparePooling(const Kernel &kernel, Pooling work,
                              const Memory &memory) {
  if (work == Pooling::None)
    return {[](const Tile &tile) {
      std::ranges::fill(tile.values, 0);
      return Error::success();
    }};
  if (kernel.window.isPointwise() && work != Pooling::ArgMax)
    return preparePointwise(kernel, work, memory);

  int64_t padding = work == Pooling::Max || work == Pooling::ArgMax ? INT32_MIN
                    : work == Pooling::Min                          ? INT32_MAX
                                                                    : 0;
  int64_t depth = kernel.inputs[0].shape[C], outputs = kernel.shape[C];
  auto compute = [=, &kernel,
                  image = Image<int64_t>(kernel, memory, padding, depth)](
                     const Tile &tile) -> Error {
    for (int64_t pixel = 0; pixel < tile.pixels; ++pixel)
      if (Error error = poolPixel(kernel, work, image, tile.firstPixel + pixel,
                                  tile.values.slice(pixel * outputs, outputs)))
        return error;
    return Error::success();
  };
  return {std::move(compute),
          depth * kernel.window.taps[Y] * kernel.window.taps[X]};
}

} // namespace mlir::armedge::npu
