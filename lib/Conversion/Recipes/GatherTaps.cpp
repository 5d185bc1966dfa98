#include "Recipes/GatherTaps.h"
#include "Recipes/Convolution.h"
#include <numeric>

namespace mlir::armedge {

namespace {

/// The two convolutions that stand for one.
struct Gathered {
  Convolution gather, rest;
};

} // namespace

/// Output `i` is element `i` of a window of `block` pixels.
static Filter buildGatherFilter(KernelSize block, int64_t channels) {
  int64_t size = block[0] * block[1] * channels;
  auto filter = Filter::plain(
      HostTensor::filled(DType::I8, {size, block[0], block[1], channels}, 0));
  MutableArrayRef<int8_t> codes = filter.weights.mutableValues<int8_t>();
  for (int64_t index = 0; index < size; ++index)
    codes[index * size + index] = 1;
  return filter;
}

/// Returns nothing if the second convolution would need a slow dilation.
static std::optional<Gathered> gatherBlocks(const Convolution &conv,
                                            KernelSize block) {
  int64_t channels = conv.inputShape[3];
  Convolution gather{conv.inputShape, buildGatherFilter(block, channels), {}};
  Convolution rest = conv;
  KernelSize taps;
  for (int64_t axis : {0, 1}) {
    const WindowAxis &along = conv.window[axis];
    int64_t size = conv.getSize(axis), count = conv.countWindows(axis);
    taps[axis] = llvm::divideCeil(conv.getKernel(axis), block[axis]);
    // Blocks start this far apart.
    int64_t step =
        taps[axis] == 1 ? along.stride : std::gcd(along.stride, block[axis]);
    int64_t stride = along.stride / step;
    int64_t dilation = taps[axis] == 1 ? 1 : block[axis] / step;
    // A block that holds only padding is the second convolution's padding.
    int64_t first = llvm::divideCeil(
        std::max<int64_t>(along.padBefore - block[axis] + 1, 0), step);
    int64_t last = std::min((count - 1) * stride + (taps[axis] - 1) * dilation,
                            (size - 1 + along.padBefore) / step);
    if (dilation > kMaxNpuDilation || first > last)
      return std::nullopt;
    int64_t blocks = last - first + 1;
    gather.window[axis] = WindowAxis::covering(
        size, first * step - along.padBefore, blocks, block[axis], step);
    rest.window[axis] = WindowAxis::covering(blocks, -first, count, taps[axis],
                                             stride, dilation);
    Shape sources(taps[axis] * block[axis], -1);
    std::iota(sources.begin(), sources.begin() + conv.getKernel(axis), 0);
    rest.filter = rest.filter.withTaps(axis + 1, sources);
  }
  rest.inputShape = gather.getResultShape();
  int64_t outputs = conv.filter.getNumOutputs();
  rest.filter.weights =
      rest.filter.weights
          .reshaped({outputs, taps[0], block[0], taps[1], block[1] * channels})
          .permuted({0, 1, 3, 2, 4})
          .reshaped({outputs, taps[0], taps[1], rest.inputShape[3]});
  return Gathered{gather, rest};
}

/// `convolve` folds a stride along W if that is free and faster.
static double estimateFitted(const Convolution &conv, const Target &target) {
  int64_t stride = conv.window[1].stride;
  double cycles = conv.estimateCycles(target);
  if (stride == 1 || !conv.foldsForFree(1))
    return cycles;
  return std::min(cycles, conv.folded(1, stride).estimateCycles(target));
}

/// The sides of the blocks that are worth a try along `axis`. Any other needs a
/// large dilation, or is no better than the whole kernel.
static Shape listBlockSides(const Convolution &conv, int64_t axis) {
  int64_t kernel = conv.getKernel(axis);
  Shape sides{kernel};
  for (int64_t side = 1;
       side < kernel && side <= conv.window[axis].stride * kMaxNpuDilation;
       ++side)
    sides.push_back(side);
  return sides;
}

std::optional<EncodedValue>
convolveGathered(TosaBuilder &tosa, const EncodedValue &input,
                 const Filter &filter, const Encoding &to, Window window) {
  static constexpr int64_t kMaxGatheredChannels = 32;
  const Target &target = tosa.target;
  auto isPlain = [&](const WindowAxis &along) {
    return along.dilation == 1 && along.stride <= target.limits.maxStride &&
           along.padBefore >= 0;
  };
  int64_t channels = input.getShape()[3];
  if (!target.isEthosU() || filter.groups > 1 || channels > kThinChannels)
    return std::nullopt;
  Convolution conv =
      Convolution{Shape(input.getShape()), filter, window}.tightened();
  if (!llvm::all_of(conv.window, isPlain) || !conv.fitsKernelBuffer(target))
    return std::nullopt;

  int64_t results = countElements(conv.getResultShape());
  double plain = estimateFitted(conv, target), fewest = plain;
  std::optional<Gathered> best;
  for (int64_t height : listBlockSides(conv, 0))
    for (int64_t width : listBlockSides(conv, 1)) {
      if (height * width * channels > kMaxGatheredChannels)
        continue;
      std::optional<Gathered> form = gatherBlocks(conv, {height, width});
      if (!form || countElements(form->rest.inputShape) > results)
        continue;
      double cycles = estimateFitted(form->gather, target) +
                      form->rest.estimateCycles(target);
      if (cycles < fewest)
        std::tie(best, fewest) = std::pair(form, cycles);
    }
  if (!best)
    return std::nullopt;
  // An activation that follows may leave less to gain.
  double withTable =
      estimateFitted(best->gather, target) + tosa.costs.estimateTable(results);
  if (!tosa.choosesWithSram(Alternative::GatherTaps,
                            std::max(fewest, withTable) <=
                                kWorthwhileShare * plain))
    return std::nullopt;
  EncodedValue blocks = convolve(tosa, input, best->gather.filter,
                                 input.encoding, best->gather.window);
  return convolve(tosa, blocks, best->rest.filter, to, best->rest.window);
}

} // namespace mlir::armedge
