#include "Recipes/Window.h"
#include "armedge/Conversion/VelaBarrier.h"

namespace mlir::armedge {

WindowAxis WindowAxis::covering(int64_t size, int64_t first, int64_t count,
                                int64_t kernel, int64_t stride,
                                int64_t dilation) {
  WindowAxis axis{count > 1 ? stride : 1, kernel > 1 ? dilation : 1, -first};
  axis.padAfter = first + (count - 1) * stride + axis.getExtent(kernel) - size;
  return axis;
}

WindowAxis WindowAxis::tightened(int64_t size, int64_t kernel) const {
  return covering(size, -padBefore, countWindows(size, kernel), kernel, stride,
                  dilation);
}

Value padOrCrop(TosaBuilder &tosa, Value input, Shape before, Shape after,
                double code) {
  Shape start, kept(getShape(input));
  for (auto [size, low, high] : llvm::zip_equal(kept, before, after)) {
    size += low + high;
    start.push_back(std::max<int64_t>(-low, 0));
    low = std::max<int64_t>(low, 0);
    high = std::max<int64_t>(high, 0);
  }
  return tosa.slice(tosa.pad(input, before, after, code), start, kept);
}

Value padOrCrop(TosaBuilder &tosa, Value input, int64_t axis, int64_t before,
                int64_t after, double code) {
  Shape low(getRank(input), 0), high(low);
  low[axis] = before;
  high[axis] = after;
  return padOrCrop(tosa, input, low, high, code);
}

Value fitPadding(TosaBuilder &tosa, Value input, KernelSize kernel,
                 Window &window, double code) {
  static constexpr int64_t kMaxNpuPadding = 127;
  Shape before(4, 0), after(4, 0);
  bool mustStayPadded = false;
  for (auto [index, axis] : llvm::enumerate(window)) {
    axis = axis.tightened(getShape(input)[index + 1], kernel[index]);
    int64_t limit = axis.getExtent(kernel[index]) - 1;
    // The taps can straddle an input that is shorter than their spacing. Vela
    // would then make an op that reads nothing but padding.
    bool isStraddled = getShape(input)[index + 1] < axis.dilation;
    if (tosa.target.isEthosU())
      limit = isStraddled ? 0 : std::min(limit, kMaxNpuPadding);
    mustStayPadded |= isStraddled && tosa.target.isEthosU();
    if (axis.padBefore < 0 || axis.padBefore > limit)
      std::swap(axis.padBefore, before[index + 1]);
    if (axis.padAfter < 0 || axis.padAfter > limit)
      std::swap(axis.padAfter, after[index + 1]);
  }
  Value padded = padOrCrop(tosa, input, before, after, code);
  // Vela moves a PAD of zeros back into the convolution.
  return mustStayPadded && code == 0
             ? createBarrier(tosa.builder, padded, tosa.target)
             : padded;
}

int64_t findPartialStride(int64_t stride, const Target &target) {
  int64_t partial = std::min(stride, target.limits.maxStride);
  while (stride % partial != 0)
    --partial;
  return partial;
}

AxisImage AxisImage::of(TosaBuilder &tosa, Value input, int64_t axis,
                        int64_t block) {
  Shape around = getShapeAround(getShape(input), axis);
  int64_t channels = getShape(input).back();
  int64_t steps = around[1] / block, inner = around[2] * block;
  if (tosa.target.isEthosU() && channels < kPoolChannelBlock / 2 &&
      inner % kPoolChannelBlock == 0)
    channels = kPoolChannelBlock;
  // Vela makes an op of each element of a batch, so avoid having one.
  if (axis + 2 == getRank(input) && (block == 1 || around[0] > 1))
    return {tosa.reshape(input, {1, around[0], steps, inner}), 2};
  return {tosa.reshape(input, {around[0], steps, inner / channels, channels}),
          1};
}

Value reshapeAlong(TosaBuilder &tosa, Value input, ArrayRef<int64_t> shape,
                   int64_t axis) {
  Shape completed(shape);
  completed[axis] = 1;
  completed[axis] = countElements(getShape(input)) / countElements(completed);
  return tosa.reshape(input, completed);
}

Value skipReshape(Value value) {
  auto reshape = value.getDefiningOp<tosa::ReshapeOp>();
  return reshape ? reshape.getInput1() : value;
}

Value interleaveAlong(TosaBuilder &tosa, ArrayRef<Value> parts, int64_t axis) {
  ArrayRef<int64_t> shape = getShape(parts.front());
  int64_t rows = countElements(shape.take_front(axis + 1));
  // Vela has ops write straight into a concatenation, if no reshape is between.
  Shape common(getShape(skipReshape(parts.front())));
  int64_t joined = common.size() - 1;
  while (joined > 0 &&
         countElements(ArrayRef(common).take_front(joined)) != rows)
    --joined;
  if (joined == 0) {
    common = {1, 1, rows, countElements(shape) / rows};
    joined = 3;
  }
  SmallVector<Value> reshaped;
  for (Value part : parts)
    reshaped.push_back(tosa.reshape(part, common));
  return reshapeAlong(tosa, tosa.concat(reshaped, joined), shape, axis);
}

/// Up to this many elements are each copied straight to their place.
static constexpr int64_t kMaxSingleCopies = 4;

/// Appends `count` elements along `axis`: `first`, and on by `step`.
static void appendElements(TosaBuilder &tosa, SmallVectorImpl<Value> &parts,
                           Value input, int64_t axis, int64_t first,
                           int64_t count, int64_t step) {
  if (count == 0)
    return;
  if (step == 1)
    return parts.push_back(tosa.slice(input, axis, {first, count, 1}));
  // The U55 reverses nothing wider than int16.
  if (count <= kMaxSingleCopies ||
      (tosa.target.isEthosU() && step < 0 &&
       getStorageDType(input.getType()) == DType::I32)) {
    for (int64_t index = 0; index < count; ++index)
      parts.push_back(tosa.slice(input, axis, {first + index * step, 1, 1}));
    return;
  }
  if (step == 0) {
    Shape repeats(getRank(input), 1);
    repeats[axis] = count;
    return parts.push_back(
        tosa.tile(tosa.slice(input, axis, {first, 1, 1}), repeats));
  }
  // Nor does it reverse the last axis.
  Value forward = tosa.slice(input, axis, {first - count + 1, count, 1});
  Value around = tosa.reshape(forward, getShapeAround(getShape(forward), axis));
  parts.push_back(
      tosa.reshape(tosa.unary<tosa::ReverseOp>(around, 1), getShape(forward)));
}

Value padFromItself(TosaBuilder &tosa, Value input, PadMode mode, int64_t axis,
                    int64_t before, int64_t after) {
  int64_t last = getShape(input)[axis] - 1;
  int64_t firstBefore = 0, firstAfter = last, step = 0;
  if (mode == PadMode::reflect)
    std::tie(firstBefore, firstAfter, step) = std::tuple(before, last - 1, -1);
  else if (mode == PadMode::circular)
    std::tie(firstBefore, firstAfter, step) =
        std::tuple(last + 1 - before, 0, 1);

  SmallVector<Value> parts;
  appendElements(tosa, parts, input, axis, firstBefore, before, step);
  parts.push_back(input);
  appendElements(tosa, parts, input, axis, firstAfter, after, step);
  return tosa.concat(parts, axis);
}

} // namespace mlir::armedge
