// Defines `convolve`: rewrites a convolution until the target has it, in the
// shape that it runs fastest. Every rewrite is exact.

#include "Core/Layout.h"
#include "Recipes/Convolution.h"
#include "armedge/Quantization/Sparsity.h"

namespace mlir::armedge {

/// On fewer, no reshape repays what it costs.
static constexpr int64_t kLeastPixelsToReshape = 64;

namespace {

/// Each method tries one rewrite, and fits what that leaves.
struct Fitter {
  using Result = std::optional<EncodedValue>;

  EncodedValue fit() const;

  Result splitGroups() const;
  Result moveBatchToRows() const;
  Result swapAxes() const;
  Result splitLongAxis(int64_t axis) const;
  Result foldStride(int64_t axis) const;
  Result subsample(int64_t axis) const;
  Result spreadDepth() const;
  Result pairPixels() const;
  Result flattenPixels() const;

  bool mixesChannelsOnly() const {
    return conv.filter.groups == 1 && conv.isPointwise(0) &&
           conv.isPointwise(1);
  }

  /// Whether a seam after so many channels would cut a group of sparse weights.
  bool cutsSparseGroup(int64_t channels) const {
    return conv.filter.isSparse && channels % SparsePattern::kGroupSize != 0;
  }

  EncodedValue fitInstead(Value image, const Convolution &other) const {
    return convolve(tosa, input.with(image), other.filter, to, other.window);
  }
  EncodedValue reshaped(const EncodedValue &result) const {
    return tosa.reshape(result, conv.getResultShape());
  }

  TosaBuilder &tosa;
  const EncodedValue &input;
  const Encoding &to;
  Convolution conv;
};

} // namespace

Fitter::Result Fitter::splitGroups() const {
  const Filter &filter = conv.filter;
  // Vela follows a depth multiplier with transposes that cost more than zeros.
  bool isDepthwise =
      filter.getInputsPerGroup() == 1 &&
      (filter.getNumOutputs() == filter.groups || !tosa.target.isEthosU());
  if (filter.groups == 1 || isDepthwise)
    return std::nullopt;
  return convolveByGroups(
      tosa, input, filter,
      [&](const EncodedValue &channels, const Filter &group) {
        return convolve(tosa, channels, group, to, conv.window);
      });
}

/// Vela makes an op of each element of a batch.
Fitter::Result Fitter::moveBatchToRows() const {
  ArrayRef<int64_t> shape = conv.inputShape;
  int64_t rows = shape[0] * shape[1];
  if (shape[0] == 1 || !conv.isPointwise(0) ||
      rows > tosa.target.limits.maxAxis)
    return std::nullopt;
  return reshaped(fitInstead(
      tosa.reshape(input.value, {1, rows, shape[2], shape[3]}), conv));
}

/// The NPU takes wider kernels than high ones.
Fitter::Result Fitter::swapAxes() const {
  static constexpr int64_t kOrder[] = {0, 2, 1, 3};
  if (conv.fitsKernelBuffer(tosa.target))
    return std::nullopt;
  Convolution swapped = conv;
  swapped.filter.weights = conv.filter.weights.permuted(kOrder);
  std::swap(swapped.window[0], swapped.window[1]);
  if (!swapped.fitsKernelBuffer(tosa.target))
    return std::nullopt;
  EncodedValue result =
      fitInstead(tosa.transpose(input.value, kOrder), swapped);
  return result.with(tosa.transpose(result.value, kOrder));
}

/// Vela would cut an axis beyond the limit into thousands of small blocks.
Fitter::Result Fitter::splitLongAxis(int64_t axis) const {
  const WindowAxis &along = conv.window[axis];
  int64_t size = conv.getSize(axis), count = conv.countWindows(axis);
  int64_t limit = tosa.target.limits.maxAxis;
  int64_t extent = along.getExtent(conv.getKernel(axis));
  if ((count - 1) * along.stride + extent <= limit)
    return std::nullopt;
  int64_t countAtOnce = (limit - extent) / along.stride + 1;
  EncodedValue part;
  SmallVector<Value> parts;
  for (int64_t first = 0; first < count; first += countAtOnce) {
    Convolution piece = conv;
    piece.window[axis] = WindowAxis::covering(
        size, first * along.stride - along.padBefore,
        std::min(countAtOnce, count - first), conv.getKernel(axis),
        along.stride, along.dilation);
    part = fitInstead(input.value, piece);
    parts.push_back(part.value);
  }
  return part.with(tosa.concat(parts, axis + 1));
}

/// Moves each `block` neighbours along `axis` into the channels.
static Value foldPixels(TosaBuilder &tosa, const EncodedValue &input,
                        int64_t axis, int64_t block) {
  Shape shape(input.getShape());
  int64_t size = shape[axis + 1];
  Value padded =
      padOrCrop(tosa, input.value, axis + 1, 0,
                llvm::alignTo(size, block) - size, input.encoding.zeroPoint);
  shape[axis + 1] = llvm::divideCeil(size, block);
  if (axis == 0 && shape[2] > 1) {
    Value bands = tosa.reshape(
        padded, {1, shape[0] * shape[1], block * shape[2], shape[3]});
    SmallVector<Value> rows;
    for (int64_t row = 0; row < block; ++row)
      rows.push_back(tosa.slice(bands, 2, {row * shape[2], shape[2], 1}));
    padded = tosa.concat(rows, 3);
  }
  shape[3] *= block;
  return tosa.reshape(padded, shape);
}

/// Brings a stride within the limit. Along W the fold is a mere reshape, and
/// also pays where the input has too few channels to keep the NPU busy.
Fitter::Result Fitter::foldStride(int64_t axis) const {
  static constexpr int64_t kDeepChannels = 256;
  const Target &target = tosa.target;
  int64_t stride = conv.window[axis].stride, channels = conv.inputShape[3];
  bool isNeeded = stride > target.limits.maxStride;
  bool isFree = target.isEthosU() && conv.foldsForFree(axis);
  if (conv.filter.groups > 1 || conv.getKernel(axis) == 1 ||
      !(isNeeded || isFree))
    return std::nullopt;

  int64_t bestBlock = 1;
  double fewest = INFINITY;
  for (int64_t rest = std::min(stride / 2, target.limits.maxStride); rest > 0;
       --rest) {
    int64_t block = stride / rest;
    if (stride % rest != 0 || block * channels > target.limits.maxAxis)
      continue;
    double cycles = conv.folded(axis, block).estimateCycles(target);
    if (cycles <= fewest && std::isfinite(cycles))
      std::tie(bestBlock, fewest) = std::pair(block, cycles);
  }
  if (bestBlock == 1)
    return std::nullopt;
  if (!isNeeded &&
      !tosa.chooses(Alternative::FoldStride,
                    fewest <= kWorthwhileShare * conv.estimateCycles(target)))
    return std::nullopt;
  Value image = foldPixels(tosa, input, axis, bestBlock);
  Convolution folded = conv.folded(axis, bestBlock);
  if (!folded.isPointwise(0) || !folded.isPointwise(1) ||
      folded.inputShape[3] < kDeepChannels)
    return fitInstead(image, folded);
  // On as many channels as large patches have, the U85 is far faster on one
  // row.
  Shape row = getRowsShape(countElements(getShape(image).drop_back()),
                           folded.inputShape[3], target);
  return reshaped(fitInstead(tosa.reshape(image, row), folded));
}

/// Brings any stride within the limit, by computing windows that are not
/// needed.
Fitter::Result Fitter::subsample(int64_t axis) const {
  const WindowAxis &along = conv.window[axis];
  int64_t stride = findPartialStride(along.stride, tosa.target);
  if (stride == along.stride)
    return std::nullopt;
  int64_t step = along.stride / stride, count = conv.countWindows(axis);
  Convolution dense = conv;
  // Whole steps make the slice a single op.
  dense.window[axis] =
      WindowAxis::covering(conv.getSize(axis), -along.padBefore, count * step,
                           conv.getKernel(axis), stride, along.dilation);
  if (dense.window[axis].padAfter >= along.getExtent(conv.getKernel(axis)))
    dense.window[axis].padAfter = along.padAfter;
  EncodedValue result = fitInstead(input.value, dense);
  return tosa.slice(result, axis + 1, {0, count, step});
}

/// The U85 takes as long for a 1x1 kernel on 17 to 32 channels as on 64, and
/// the U55 on 33 to 48. Blocks of the channels can be the taps of a wider
/// kernel.
Fitter::Result Fitter::spreadDepth() const {
  static constexpr int64_t kBlock = 16, kMaxTaps = 3;
  Shape shape(conv.inputShape);
  int64_t taps = llvm::divideCeil(shape[3], kBlock);
  if (!mixesChannelsOnly() || taps < 2 || taps > kMaxTaps ||
      shape[3] % taps != 0 || cutsSparseGroup(shape[3] / taps) ||
      shape[2] * taps > tosa.target.limits.maxAxis)
    return std::nullopt;
  bool isFaster = tosa.costs.prefersTapsToDepth && taps == 2 &&
                  conv.filter.getNumOutputs() * 2 >= shape[3] &&
                  shape[1] * shape[2] >= kLeastPixelsToReshape &&
                  input.encoding.getBits() == 8 &&
                  !input.value.getDefiningOp<tosa::SliceOp>();
  if (!tosa.chooses(Alternative::SpreadDepth, isFaster))
    return std::nullopt;
  shape[2] *= taps;
  shape[3] /= taps;
  Convolution spread{shape, conv.filter, conv.window};
  spread.filter.weights = conv.filter.weights.reshaped(
      {conv.filter.getNumOutputs(), 1, taps, shape[3]});
  spread.window[1].stride = taps;
  return spread.emit(tosa, tosa.reshape(input, shape), to);
}

/// Two pixels as one fill the NPU's blocks of channels, at the price of zeros
/// among the weights.
Fitter::Result Fitter::pairPixels() const {
  static constexpr int64_t kMaxChannels = 40;
  Shape shape(conv.inputShape);
  if (!mixesChannelsOnly() || shape[2] % 2 != 0 || cutsSparseGroup(shape[3]) ||
      std::min(shape[3], conv.filter.getNumOutputs()) > kMaxChannels ||
      std::max(shape[3], conv.filter.getNumOutputs()) * 2 >
          tosa.target.limits.maxAxis ||
      shape[1] * shape[2] < kLeastPixelsToReshape ||
      !tosa.chooses(Alternative::PairPixels, /*asARule=*/false))
    return std::nullopt;
  shape[2] /= 2;
  shape[3] *= 2;
  Convolution paired{shape, conv.filter.repeated(2).mergeGroups(0, 2),
                     conv.window};
  return reshaped(paired.emit(tosa, tosa.reshape(input, shape), to));
}

/// The NPU works on blocks of pixels, of which an odd width wastes some.
Fitter::Result Fitter::flattenPixels() const {
  Convolution flat = conv;
  Shape &shape = flat.inputShape;
  if (!mixesChannelsOnly() || shape[1] == 1 || shape[2] % 2 == 0 ||
      shape[1] * shape[2] > tosa.target.limits.maxAxis ||
      !tosa.chooses(Alternative::FlattenPixels, /*asARule=*/false))
    return std::nullopt;
  shape[2] *= std::exchange(shape[1], 1);
  return reshaped(flat.emit(tosa, tosa.reshape(input, shape), to));
}

EncodedValue Fitter::fit() const {
  Result result = splitGroups();
  if (!result)
    result = swapAxes();
  for (int64_t axis : {1, 0}) {
    if (!result)
      result = foldStride(axis);
    if (!result)
      result = subsample(axis);
  }
  if (tosa.target.isEthosU()) {
    if (!result)
      result = reduceDilation(tosa, input, conv, to);
    if (!result)
      result = moveBatchToRows();
    for (int64_t axis : {0, 1})
      if (!result)
        result = splitLongAxis(axis);
    if (!result)
      result = pairPixels();
    if (!result)
      result = flattenPixels();
    if (!result)
      result = spreadDepth();
  }
  return result ? *result : conv.emit(tosa, input, to);
}

EncodedValue convolve(TosaBuilder &tosa, const EncodedValue &input,
                      const Filter &filter, const Encoding &to, Window window) {
  Convolution conv{Shape(input.getShape()), filter, window};
  return Fitter{tosa, input, to, conv.tightened()}.fit();
}

} // namespace mlir::armedge
