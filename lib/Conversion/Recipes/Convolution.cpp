#include "Recipes/Convolution.h"
#include "Recipes/Arithmetic.h"
#include <numeric>

namespace mlir::armedge {

Convolution Convolution::tightened() const {
  Convolution result = *this;
  for (auto [axis, along] : llvm::enumerate(result.window)) {
    int64_t count = countWindows(axis), first = -along.padBefore;
    Shape taps;
    for (int64_t tap = 0; tap < getKernel(axis); ++tap) {
      int64_t start = first + tap * along.dilation;
      if (start < getSize(axis) && start + (count - 1) * along.stride >= 0)
        taps.push_back(tap);
    }
    if (!taps.empty() && int64_t(taps.size()) < getKernel(axis)) {
      result.filter = result.filter.withTaps(axis + 1, taps);
      first += taps.front() * along.dilation;
    }
    along = WindowAxis::covering(getSize(axis), first, count,
                                 result.getKernel(axis), along.stride,
                                 along.dilation);
  }
  return result;
}

/// The sources of `length` taps that hold `kernel` at `first`, `step` apart.
static Shape spreadTaps(int64_t length, int64_t kernel, int64_t first,
                        int64_t step) {
  Shape sources(length, -1);
  for (int64_t tap = 0; tap < kernel; ++tap)
    sources[first + tap * step] = tap;
  return sources;
}

Convolution Convolution::withDilation(int64_t axis, int64_t dilation) const {
  int64_t kernel = getKernel(axis), step = window[axis].dilation / dilation;
  Convolution result = *this;
  result.filter = filter.withTaps(
      axis + 1, spreadTaps((kernel - 1) * step + 1, kernel, 0, step));
  result.window[axis].dilation = dilation;
  return result;
}

Convolution Convolution::folded(int64_t axis, int64_t block) const {
  const WindowAxis &along = window[axis];
  int64_t first = llvm::divideFloorSigned(-along.padBefore, block);
  int64_t offset = -along.padBefore - first * block;
  int64_t kernel =
      llvm::divideCeil(offset + along.getExtent(getKernel(axis)), block);

  Convolution result = *this;
  result.inputShape[axis + 1] = llvm::divideCeil(getSize(axis), block);
  result.inputShape[3] *= block;
  result.window[axis] =
      WindowAxis::covering(result.getSize(axis), first, countWindows(axis),
                           kernel, along.stride / block);
  result.filter =
      filter.withTaps(axis + 1, spreadTaps(kernel * block, getKernel(axis),
                                           offset, along.dilation));
  HostTensor &weights = result.filter.weights;
  Shape shape(weights.getShape());
  if (axis == 0)
    weights = weights.reshaped({shape[0], kernel, block, shape[2], shape[3]})
                  .permuted({0, 1, 3, 2, 4});
  shape[axis + 1] = kernel;
  shape[3] *= block;
  weights = weights.reshaped(shape);
  return result;
}

static bool fitsLimits(KernelSize kernel, const Window &window,
                       const TargetLimits &limits) {
  for (auto [size, along] : llvm::zip_equal(kernel, window)) {
    if (size * along.dilation > kMaxTosaKernel)
      return false;
    if (along.dilation <= kMaxNpuDilation)
      size = along.getExtent(size);
  }
  return kernel[0] <= limits.maxConvKernelHeight &&
         kernel[0] * kernel[1] <= limits.maxConvKernelArea;
}

bool Convolution::fitsKernelBuffer(const Target &target) const {
  return fitsLimits({getKernel(0), getKernel(1)}, window, target.limits);
}

bool isKernelLegal(KernelSize kernel, const Window &window,
                   const Target &target) {
  return fitsLimits(kernel, window, target.limits) ||
         fitsLimits({kernel[1], kernel[0]}, {window[1], window[0]},
                    target.limits);
}

double Convolution::estimateCycles(const Target &target) const {
  if (!fitsKernelBuffer(target))
    return INFINITY;
  // Vela makes an op of each phase of a large dilation, and reckons with the
  // whole result for each.
  int64_t ops = 1;
  if (std::max(window[0].dilation, window[1].dilation) > kMaxNpuDilation)
    for (auto [axis, along] : llvm::enumerate(window))
      ops *= std::min(along.dilation / std::gcd(along.dilation, along.stride),
                      countWindows(axis));
  ConvolutionSize size{.pixels = countWindows(0) * countWindows(1),
                       .taps = getKernel(0) * getKernel(1),
                       .inputsPerGroup = filter.getInputsPerGroup(),
                       .outputs = filter.getNumOutputs(),
                       .weights = filter.weights.getNumElements(),
                       .zeroWeights = llvm::count(filter.weights.bytes(), 0)};
  return CostModel::of(target).estimateConvolution(size) * ops * inputShape[0];
}

/// The bias in the accumulator's units, within the 40 bits that the NPU holds.
static Value buildBias(TosaBuilder &tosa, const Filter &filter,
                       const Encoding &input, Type accumulator) {
  SmallVector<double> bias(filter.bias);
  if (!input.isFloat()) {
    double limit = llvm::maxIntN(input.getBits() == 8 ? 32 : 40);
    for (auto [value, scale] : llvm::zip_equal(bias, filter.scales))
      value = std::clamp(std::nearbyint(value / (input.scale * scale)), -limit,
                         limit);
  }
  return tosa.constant(HostTensor::copyOf<double>(filter.getNumOutputs(), bias),
                       accumulator);
}

EncodedValue Convolution::emit(TosaBuilder &tosa, const EncodedValue &input,
                               const Encoding &to) const {
  const Encoding &from = input.encoding;
  int64_t height = getKernel(0), width = getKernel(1);
  Window fitted = window;
  Value image =
      fitPadding(tosa, input.value, {height, width}, fitted, from.zeroPoint);
  auto &[rows, columns] = fitted;

  Type accumulator = from.storage, weightType = from.storage;
  if (!from.isFloat()) {
    accumulator = tosa.getIntegerType(from.getBits() == 8 ? 32 : 48);
    // TOSA pairs int4 weights with int8 activations alone.
    weightType =
        tosa.getIntegerType(filter.bits <= 4 && from.getBits() == 8 ? 4 : 8);
  }
  auto create = [&]<typename OpT>(OpT, const HostTensor &weights) {
    Value weight = tosa.constant(weights, weightType);
    Value bias = buildBias(tosa, filter, from, accumulator);
    Value inputZero = tosa.scalar(from.zeroPoint, from.storage);
    Value weightZero = tosa.scalar(0, weightType);
    return tosa.create<OpT>(getResultShape(), accumulator, image, weight, bias,
                            inputZero, weightZero,
                            ArrayRef({rows.padBefore, rows.padAfter,
                                      columns.padBefore, columns.padAfter}),
                            ArrayRef({rows.stride, columns.stride}),
                            ArrayRef({rows.dilation, columns.dilation}),
                            accumulator);
  };
  Value sums =
      filter.groups == 1
          ? create(tosa::Conv2DOp(), filter.weights)
          : create(tosa::DepthwiseConv2DOp(),
                   filter.weights
                       .reshaped({filter.groups,
                                  filter.getNumOutputs() / filter.groups,
                                  height, width})
                       .permuted({2, 3, 0, 1}));
  if (accumulator == to.storage)
    return {sums, {accumulator, from.scale * filter.scales.front()}};

  SmallVector<double> factors;
  for (double scale : filter.scales)
    factors.push_back(from.scale * scale / to.scale);
  return rescaleBy(tosa, {sums, {accumulator}}, factors, to);
}

} // namespace mlir::armedge
