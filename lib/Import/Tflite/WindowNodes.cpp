// Convolutions, pools and resizes, which want their channels first.

#include "Core/Recipes.h"
#include "Layers/Pool.h"
#include "Layers/Resample.h"
#include "Tflite/Node.h"
#include <cmath>

namespace mlir::armedge::tflite {

namespace {
// clang-format off
enum class Conv2DSlot { Padding, StrideW, StrideH, Activation, DilationW,
                        DilationH };
enum class DepthwiseSlot { Activation = 4, DilationW, DilationH };
enum class Conv3DSlot { StrideD = 1, StrideW, StrideH, Activation, DilationD,
                        DilationW, DilationH };
enum class PoolSlot { FilterWidth = 3, FilterHeight, Activation };
// clang-format on
enum class BilinearSlot { AlignCorners = 2, HalfPixelCenters };
enum class NearestSlot { AlignCorners, HalfPixelCenters };

/// How a kernel slides. Each list has an entry for each spatial axis.
struct Sliding {
  /// All options of this family begin with the padding.
  Sliding(Node &node, ArrayRef<FlatSlot> strides,
          ArrayRef<FlatSlot> dilations = {});

  /// Sets `before` and `after`, so that `kernel` slides over `sizes`.
  void pad(ArrayRef<int64_t> sizes, ArrayRef<int64_t> kernel);

  bool keepsSize;
  Shape stride, dilation, before, after;
};
} // namespace

Sliding::Sliding(Node &node, ArrayRef<FlatSlot> strides,
                 ArrayRef<FlatSlot> dilations)
    : keepsSize(!node.flag(Conv2DSlot::Padding)) {
  for (FlatSlot slot : strides)
    stride.push_back(node.option<int32_t>(slot));
  for (FlatSlot slot : dilations)
    dilation.push_back(node.option<int32_t>(slot, 1));
  dilation.resize(stride.size(), 1);
  node.require(*llvm::min_element(stride) > 0 &&
                   *llvm::min_element(dilation) > 0,
               "its stride or dilation is not positive");
}

void Sliding::pad(ArrayRef<int64_t> sizes, ArrayRef<int64_t> kernel) {
  for (auto [size, taps, step, gap] :
       llvm::zip_equal(sizes, kernel, stride, dilation)) {
    int64_t total = keepsSize ? getSamePadding(size, taps, step, gap) : 0;
    before.push_back(total / 2);
    after.push_back(total - total / 2);
  }
}

static Value enterImage(Node &node, size_t operand, int64_t rank) {
  Value input = node.tensor(operand);
  node.requireRank(input, rank, rank);
  return Layout::channelsFirst(rank).enter(node, input);
}

static Value leaveImage(Node &node, Value image) {
  return Layout::channelsFirst(getRank(image)).leave(node, image);
}

/// `weightOrder` takes the file's weights to those of `armedge.conv`.
static Value convolve(Node &node, Sliding sliding,
                      ArrayRef<int64_t> weightOrder, FlatSlot activation) {
  Value input = enterImage(node, 0, weightOrder.size());
  Value weight = reorder(node, node.tensor(1), weightOrder);
  if (node.isRefused())
    return input;
  sliding.pad(getShape(input).drop_front(2), getShape(weight).drop_front(2));
  int64_t groups =
      getShape(input)[1] / std::max<int64_t>(getShape(weight)[1], 1);
  Value result = node.create<ConvOp>(
      node.builder.getF32Type(), input, weight,
      node.bias(2, input, node.tensor(1)), sliding.stride, sliding.dilation,
      sliding.before, sliding.after, groups, /*transposed=*/false);
  return leaveImage(node, node.activate(result, activation));
}

/// Operand 0 is the result's shape, from which the padding follows as for the
/// convolution that this one undoes.
static Value convolveBack(Node &node, Sliding sliding,
                          ArrayRef<int64_t> weightOrder, FlatSlot activation) {
  int64_t rank = weightOrder.size();
  Shape shape = node.integers(0, rank);
  Value input = enterImage(node, 2, rank);
  Value weight = reorder(node, node.tensor(1), weightOrder);
  if (node.isRefused())
    return input;
  ArrayRef<int64_t> sizes = ArrayRef(shape).slice(1, rank - 2);
  ArrayRef<int64_t> kernel = getShape(weight).drop_front(2);
  sliding.pad(sizes, kernel);
  for (auto [axis, after] : llvm::enumerate(sliding.after))
    after = (getShape(input)[axis + 2] - 1) * sliding.stride[axis] +
            (kernel[axis] - 1) * sliding.dilation[axis] + 1 -
            sliding.before[axis] - sizes[axis];
  Value result = node.create<ConvOp>(
      node.builder.getF32Type(), input, weight,
      node.bias(3, input, node.tensor(1)), sliding.stride, sliding.dilation,
      sliding.before, sliding.after, int64_t(1), /*transposed=*/true);
  return leaveImage(node, node.activate(result, activation));
}

static Sliding slideInPlane(Node &node, ArrayRef<FlatSlot> dilations = {}) {
  return {node, {Conv2DSlot::StrideH, Conv2DSlot::StrideW}, dilations};
}

static Sliding slideInVolume(Node &node) {
  using enum Conv3DSlot;
  return {node, {StrideD, StrideH, StrideW}, {DilationD, DilationH, DilationW}};
}

static Value buildPoolNode(Node &node, PoolKind kind) {
  Sliding sliding = slideInPlane(node);
  Shape kernel{node.option<int32_t>(PoolSlot::FilterHeight),
               node.option<int32_t>(PoolSlot::FilterWidth)};
  Value input = enterImage(node, 0, 4);
  if (node.isRefused())
    return input;
  sliding.pad(getShape(input).drop_front(2), kernel);
  Value result = buildPool(node, input,
                           {kind, kernel, sliding.stride, sliding.dilation,
                            sliding.before, sliding.after});
  return leaveImage(node, node.activate(result, PoolSlot::Activation));
}

static Value resizeImage(Node &node, Value image, ResizeMode mode,
                         ArrayRef<int64_t> sizes, bool alignsCorners = false) {
  return node.create<ResizeOp>(node.builder.getF32Type(), mode, image, sizes,
                               ArrayRef<double>(), alignsCorners);
}

static Value buildBilinear(Node &node) {
  Value image = enterImage(node, 0, 4);
  Shape sizes = node.integers(1, 2);
  bool alignsCorners = node.flag(BilinearSlot::AlignCorners);
  if (alignsCorners || node.flag(BilinearSlot::HalfPixelCenters))
    return leaveImage(node, resizeImage(node, image, ResizeMode::linear, sizes,
                                        alignsCorners));
  // Result `i` then lies at `i * in / out`, as it does between the corners of
  // images that are one pixel larger.
  image = node.create<PadOp>(node.builder.getF32Type(), PadMode::replicate,
                             image, Shape(4, 0), Shape{0, 0, 1, 1}, 0.0);
  image = resizeImage(node, image, ResizeMode::linear,
                      {sizes[0] + 1, sizes[1] + 1}, /*alignsCorners=*/true);
  return leaveImage(
      node, node.slice(node.slice(image, 2, 0, sizes[0]), 3, 0, sizes[1]));
}

/// The position from which each of `count` results comes. The runtime computes
/// it in single precision, which decides the ties.
static std::vector<int64_t> findNearestSources(Node &node, int64_t size,
                                               int64_t count) {
  bool alignsCorners = node.flag(NearestSlot::AlignCorners);
  float offset = node.flag(NearestSlot::HalfPixelCenters) ? 0.5F : 0;
  float step = alignsCorners && count > 1 ? float(size - 1) / float(count - 1)
                                          : float(size) / float(count);
  std::vector<int64_t> sources;
  for (int64_t index : llvm::seq(count)) {
    float place = (float(index) + offset) * step;
    sources.push_back(
        std::min(int64_t(alignsCorners ? std::round(place) : place), size - 1));
  }
  return sources;
}

static Value buildNearest(Node &node) {
  Value image = enterImage(node, 0, 4);
  Shape sizes = node.integers(1, 2);
  if (!requireTableSize(node, sizes) ||
      !node.require(countElements(getShape(image)) * countElements(sizes) > 0,
                    "its input or result is empty"))
    return image;
  SmallVector<ResampledAxis, 2> axes;
  for (auto [axis, size] : llvm::enumerate(sizes)) {
    int64_t length = getShape(image)[axis + 2];
    axes.push_back({int64_t(axis + 2),
                    size,
                    double(size) / length,
                    {findNearestSources(node, length, size),
                     std::vector<float>(size, 1)}});
  }
  return leaveImage(node, resample(node, image, axes));
}

void addWindowNodes(NodeTable &table) {
  table["CONV_2D"] = [](Node &node) {
    using enum Conv2DSlot;
    return convolve(node, slideInPlane(node, {DilationH, DilationW}),
                    {0, 3, 1, 2}, Activation);
  };
  table["DEPTHWISE_CONV_2D"] = [](Node &node) {
    using enum DepthwiseSlot;
    return convolve(node, slideInPlane(node, {DilationH, DilationW}),
                    {3, 0, 1, 2}, Activation);
  };
  table["TRANSPOSE_CONV"] = [](Node &node) {
    return convolveBack(node, slideInPlane(node), {3, 0, 1, 2},
                        Conv2DSlot::Activation);
  };
  table["CONV_3D"] = [](Node &node) {
    return convolve(node, slideInVolume(node), {4, 3, 0, 1, 2},
                    Conv3DSlot::Activation);
  };
  table["CONV_3D_TRANSPOSE"] = [](Node &node) {
    return convolveBack(node, slideInVolume(node), {4, 3, 0, 1, 2},
                        Conv3DSlot::Activation);
  };
  table["AVERAGE_POOL_2D"] = [](Node &node) {
    return buildPoolNode(node, PoolKind::avg);
  };
  table["MAX_POOL_2D"] = [](Node &node) {
    return buildPoolNode(node, PoolKind::max);
  };
  table["RESIZE_BILINEAR"] = buildBilinear;
  table["RESIZE_NEAREST_NEIGHBOR"] = buildNearest;
}

} // namespace mlir::armedge::tflite
