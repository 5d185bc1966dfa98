#include "Recipes/Reduce.h"
#include "Recipes/Arithmetic.h"
#include "Recipes/Integer.h"
#include "Recipes/Pool.h"
#include "Recipes/Products.h"
#include "Recipes/Window.h"

namespace mlir::armedge {

static Shape getReducedShape(Value input, int64_t axis) {
  Shape shape(getShape(input));
  shape[axis] = 1;
  return shape;
}

template <typename OpT>
static Value reduceWith(TosaBuilder &tosa, Value input, int64_t axis) {
  return tosa.create<OpT>(getReducedShape(input, axis),
                          getElementTypeOrSelf(input), input, uint32_t(axis));
}

/// TOSA may add floats one by one, which drifts, so a long axis goes in blocks.
static Value sumFloats(TosaBuilder &tosa, Value input, int64_t axis) {
  static constexpr int64_t kLongestSum = 4096, kBlock = 256;
  ArrayRef<int64_t> shape = getShape(input);
  if (shape[axis] <= kLongestSum)
    return reduceWith<tosa::ReduceSumOp>(tosa, input, axis);
  Shape around = getShapeAround(shape, axis);
  int64_t count = llvm::divideCeil(shape[axis], kBlock);
  Value padded =
      padOrCrop(tosa, input, axis, 0, count * kBlock - shape[axis], 0);
  Value sums = reduceWith<tosa::ReduceSumOp>(
      tosa, tosa.reshape(padded, {around[0], count, kBlock, around[2]}), 2);
  return tosa.reshape(sumFloats(tosa, sums, 1), getReducedShape(input, axis));
}

/// Adds up the last axis, by a convolution of ones.
static EncodedValue sumChannels(TosaBuilder &tosa, const EncodedValue &input,
                                double factor, const Encoding &to) {
  EncodedValue pixels = asPixels(tosa, input);
  Filter ones{HostTensor::filled(DType::I8, {1, 1, 1, pixels.getShape()[3]}, 1),
              {factor},
              {0}};
  return mixChannels(tosa, pixels, ones, to);
}

/// The sides of a kernel that covers `length` elements, if one does.
static std::optional<std::array<int64_t, 2>>
findKernel(int64_t length, int64_t batch, const TargetLimits &limits) {
  if (length > limits.maxConvKernelArea)
    return std::nullopt;
  // The NPU works through kernels in tiles of 8 by 8, so squarer is faster.
  int64_t height = batch == 1 ? std::sqrt(length) : 1;
  height = std::min(height, limits.maxConvKernelHeight);
  while (length % height != 0)
    --height;
  return {{height, length / height}};
}

static EncodedValue sumCodes(TosaBuilder &tosa, const EncodedValue &input,
                             int64_t axis, double factor, const Encoding &to) {
  Shape around = getShapeAround(input.getShape(), axis);
  auto [before, length, after] = std::tuple(around[0], around[1], around[2]);
  if (after == 1)
    return sumChannels(tosa, tosa.reshape(input, {before, length}), factor, to);
  if (Value image = skipReshape(input.value);
      to.getBits() < 32 && getRank(image) == 4 &&
      getShape(image).front() == before && getShape(image).back() == after)
    return pool(tosa, input.with(image), PoolKind::avg,
                {WindowRuns{{.kernel = getShape(image)[1], .factor = factor}},
                 WindowRuns{{.kernel = getShape(image)[2]}}},
                to);
  auto kernel = findKernel(length, before, tosa.target.limits);
  if (kernel && after <= tosa.target.limits.maxAxis) {
    auto [height, width] = *kernel;
    return convolve(
        tosa, tosa.reshape(input, {1, before * height, width, after}),
        Filter::summing(after, height, width, factor, input.encoding), to);
  }
  Value rows = tosa.transpose(tosa.reshape(input.value, around), {0, 2, 1});
  return sumChannels(tosa, input.with(rows), factor, to);
}

EncodedValue sumAlong(TosaBuilder &tosa, const EncodedValue &input,
                      int64_t axis, double factor, const Encoding &to) {
  if (to.isFloat()) {
    Value sum = sumFloats(tosa, input.value, axis);
    return input.with(
        factor == 1 ? sum : tosa.multiply(sum, tosa.scalarLike(factor, sum)));
  }
  if (input.encoding.getBits() == 32) {
    EncodedValue sum =
        input.with(reduceWith<tosa::ReduceSumOp>(tosa, input.value, axis));
    sum.encoding.scale *= factor;
    return to.getBits() == 32 ? sum : rescale(tosa, sum, to);
  }
  // The U55 is not known to convolve into int32, but to add up channels so.
  if (isLikeU55(tosa.target) && to.getBits() == 32 &&
      getShapeAround(input.getShape(), axis)[2] == 1)
    return sumAlong(tosa, widen(tosa, input), axis, factor, to);
  EncodedValue sum = sumCodes(tosa, input, axis, factor, to);
  return tosa.reshape(sum, getReducedShape(input.value, axis));
}

/// Leaves each of `rows` the better element of each pair from its two halves,
/// which overlap if the length is odd.
template <typename OpT>
static EncodedValue selectFromHalves(TosaBuilder &tosa,
                                     const EncodedValue &rows) {
  int64_t length = rows.getShape()[3], half = llvm::divideCeil(length, 2);
  EncodedValue front = tosa.slice(rows, 3, {0, half, 1});
  EncodedValue back = tosa.slice(rows, 3, {length - half, half, 1});
  auto select = std::is_same_v<OpT, tosa::ReduceMaxOp> ? maximum : minimum;
  return select(tosa, front, back, rows.encoding);
}

template <typename OpT>
static EncodedValue selectAlong(TosaBuilder &tosa, const EncodedValue &input,
                                int64_t axis) {
  // Vela pools along the axis, which wastes the NPU's depth unless another axis
  // follows. From this many rows on, a transpose pays for itself.
  static constexpr int64_t kRowsWorthTransposing = 8;
  Shape around = getShapeAround(input.getShape(), axis);
  if (!tosa.target.isEthosU() || around[2] > 1 ||
      around[0] < kRowsWorthTransposing)
    return input.with(reduceWith<OpT>(tosa, input.value, axis));
  // The U85 compares two tensors many times faster than it transposes one.
  static constexpr int64_t kShortRow = 16;
  EncodedValue rows = tosa.reshape(input, {1, 1, around[0], around[1]});
  if (around[1] > kShortRow && input.encoding.getBits() <= 16 &&
      !input.encoding.isUnsigned &&
      tosa.chooses(Alternative::HalveRows, tosa.costs.transposesWhileWriting))
    while (rows.getShape()[3] > kShortRow)
      rows = selectFromHalves<OpT>(tosa, rows);
  Value columns = tosa.transpose(rows.value, {0, 1, 3, 2});
  return input.with(tosa.reshape(reduceWith<OpT>(tosa, columns, 2),
                                 getReducedShape(input.value, axis)));
}

EncodedValue findExtreme(TosaBuilder &tosa, const EncodedValue &input,
                         int64_t axis, bool smallest) {
  const Encoding &encoding = input.encoding;
  if (encoding.getBits() == 1) {
    auto reduce = smallest ? reduceWith<tosa::ReduceAllOp>
                           : reduceWith<tosa::ReduceAnyOp>;
    return input.with(reduce(tosa, input.value, axis));
  }
  if (encoding.isUnsigned) {
    EncodedValue shifted = rescale(tosa, input, encoding.asSigned());
    return rescale(tosa, findExtreme(tosa, shifted, axis, smallest), encoding);
  }
  // The NPU pools no int32.
  if (!encoding.isFloat() && encoding.getBits() == 32)
    return input.with(
        foldAlong({tosa, input.value}, axis, [&](TosaExpr x, TosaExpr y) {
          return smallest ? min(x, y) : max(x, y);
        }));
  return smallest ? selectAlong<tosa::ReduceMinOp>(tosa, input, axis)
                  : selectAlong<tosa::ReduceMaxOp>(tosa, input, axis);
}

} // namespace mlir::armedge
