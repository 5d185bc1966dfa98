#include "Layers/Pool.h"
#include "Core/Recipes.h"

namespace mlir::armedge {

static int64_t getExtent(int64_t kernel, int64_t dilation) {
  return (kernel - 1) * dilation + 1;
}

int64_t getSamePadding(int64_t size, int64_t kernel, int64_t stride,
                       int64_t dilation) {
  stride = std::max<int64_t>(stride, 1);
  int64_t lastStart = (llvm::divideCeilSigned(size, stride) - 1) * stride;
  return std::max<int64_t>(lastStart + getExtent(kernel, dilation) - size, 0);
}

static Shape countPoolWindows(ArrayRef<int64_t> image, const Pooling &pooling) {
  Shape counts;
  for (auto [size, kernel, stride, dilation, before, after] :
       llvm::zip_equal(image, pooling.kernel, pooling.stride, pooling.dilation,
                       pooling.before, pooling.after)) {
    int64_t span = size + before + after - getExtent(kernel, dilation);
    int64_t last = pooling.roundsUp ? llvm::divideCeilSigned(span, stride)
                                    : llvm::divideFloorSigned(span, stride);
    bool startsInPadding = pooling.roundsUp && last * stride >= size + before;
    counts.push_back(startsInPadding ? last : last + 1);
  }
  return counts;
}

/// The op pads both sides alike. That serves if it has the same windows, and
/// perhaps others around them. Returns null if it has not.
static Value tryEvenPadding(NodeBuilder &node, Value input,
                            const Pooling &pooling, ArrayRef<int64_t> counts) {
  ArrayRef<int64_t> image = getShape(input).drop_front(2);
  bool isAverage = pooling.kind == PoolKind::avg;
  if (isAverage &&
      llvm::any_of(pooling.dilation, [](int64_t step) { return step != 1; }))
    return {};
  for (bool skipsWindow : {false, true}) {
    for (bool roundsUp : {pooling.roundsUp, !pooling.roundsUp}) {
      Pooling even = pooling;
      even.roundsUp = roundsUp;
      Shape skipped(image.size());
      bool fits = true;
      for (int64_t axis : llvm::seq(image.size())) {
        int64_t room = pooling.kernel[axis] / 2 - pooling.before[axis];
        skipped[axis] = skipsWindow && room >= pooling.stride[axis] &&
                        pooling.after[axis] > pooling.before[axis];
        even.before[axis] += skipped[axis] * pooling.stride[axis];
        fits &= room >= 0;
      }
      even.after = even.before;
      Shape own = countPoolWindows(image, even);
      for (auto [count, wanted, first] : llvm::zip_equal(own, counts, skipped))
        fits &= count >= first + wanted;
      if (!fits || (pooling.countsPadding && (even.before != pooling.before ||
                                              even.after != pooling.after)))
        continue;
      Value result = node.create<PoolOp>(
          node.builder.getF32Type(), pooling.kind, input, pooling.kernel,
          pooling.stride, even.before, pooling.dilation, roundsUp,
          isAverage && !pooling.countsPadding, /*divisor=*/nullptr);
      for (auto [axis, wanted, first] : llvm::enumerate(counts, skipped))
        if (own[axis] != wanted)
          result = node.slice(result, axis + 2, first, first + wanted);
      return result;
    }
  }
  return {};
}

/// A sum by a depthwise convolution, over how many elements each window counts.
static Value averageByConvolution(NodeBuilder &node, Value input,
                                  const Pooling &pooling,
                                  ArrayRef<int64_t> counts) {
  ArrayRef<int64_t> shape = getShape(input);
  Type real = node.builder.getF32Type();
  Shape after, weightShape{shape[1], 1};
  weightShape.append(pooling.kernel);
  for (auto [axis, count] : llvm::enumerate(counts))
    after.push_back(std::max<int64_t>(
        (count - 1) * pooling.stride[axis] +
            getExtent(pooling.kernel[axis], pooling.dilation[axis]) -
            shape[axis + 2] - pooling.before[axis],
        0));
  auto sum = [&](Value image, ArrayRef<int64_t> before,
                 ArrayRef<int64_t> after) {
    weightShape.front() = node.getStaticSize(image, 1);
    return node.create<ConvOp>(
        real, image, node.full(node.getSizes(weightShape), 1, real), Value(),
        pooling.stride, pooling.dilation, before, after, weightShape.front(),
        /*transposed=*/false);
  };
  Value sums = sum(input, pooling.before, after);

  Shape counted{1, 1}, before = pooling.before;
  llvm::append_range(counted, shape.drop_front(2));
  if (pooling.countsPadding) {
    for (int64_t axis : llvm::seq(counts.size())) {
      int64_t trailing = std::min(after[axis], pooling.after[axis]);
      counted[axis + 2] += std::exchange(before[axis], 0) + trailing;
      after[axis] -= trailing;
    }
  }
  Value sizes = sum(node.full(node.getSizes(counted), 1, real), before, after);
  return multiply(node, sums, node.unary(UnaryKind::reciprocal, sizes));
}

Value buildPool(NodeBuilder &node, Value input, const Pooling &pooling) {
  int64_t rank = pooling.kernel.size() + 2;
  auto areFrom = [](int64_t least, ArrayRef<int64_t> numbers) {
    return llvm::all_of(numbers, [&](int64_t one) { return one >= least; });
  };
  if (!node.requireRank(input, rank, rank) ||
      !node.require(areFrom(1, pooling.kernel) && areFrom(1, pooling.stride) &&
                        areFrom(1, pooling.dilation) &&
                        areFrom(0, pooling.before) && areFrom(0, pooling.after),
                    "its window is not valid"))
    return input;
  Shape counts = countPoolWindows(getShape(input).drop_front(2), pooling);
  if (!node.require(areFrom(1, counts), "its window is larger than its input"))
    return input;
  if (Value result = tryEvenPadding(node, input, pooling, counts))
    return result;
  if (pooling.kind == PoolKind::avg)
    return averageByConvolution(node, input, pooling, counts);

  Shape before{0, 0}, after{0, 0};
  before.append(pooling.before);
  after.append(pooling.after);
  input = node.create<PadOp>(node.builder.getF32Type(), PadMode::constant,
                             input, before, after, -double(INFINITY));
  Pooling unpadded = pooling;
  unpadded.before = unpadded.after = Shape(counts.size());
  return node.isRefused() ? input
                          : tryEvenPadding(node, input, unpadded, counts);
}

} // namespace mlir::armedge
