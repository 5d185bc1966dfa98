#include "Layers/FixedSampling.h"
#include "Core/Recipes.h"
#include "armedge/Support/Limits.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::armedge {

namespace {
/// A block of an image.
struct SampledBox {
  /// Calls `visit` with the position of each element in an image of `strides`.
  void forEach(ArrayRef<int64_t> strides,
               function_ref<void(int64_t)> visit) const {
    SmallVector<int64_t> own = computeStrides(size);
    int64_t start = linearize(first, strides);
    for (int64_t index : llvm::seq(countElements(size)))
      visit(start + linearize(delinearize(index, own), strides));
  }

  Shape first;
  Shape size;
};

/// Samples one image of the batch, or all if they have the same taps.
class FixedSampler {
public:
  FixedSampler(NodeBuilder &node, Value input,
               ArrayRef<SmallVector<FixedTap>> taps, int64_t image)
      : node(node), input(input), taps(taps),
        shape(taps.front().front().positions.getShape().drop_front()),
        strides(getContiguousStrides(shape)),
        start(image * countElements(shape)) {}

  /// Adds the number of its weights to `weights`, and gives up with null once
  /// that is beyond the limit.
  Value sample(double &weights) {
    if (isSeparable())
      return sampleByAxes(weights);
    return sampleBlock({Shape(shape.size(), 0), shape}, weights);
  }

private:
  std::pair<int64_t, float> read(const FixedTap &tap, int64_t point) const {
    return {tap.positions.values<int32_t>()[start + point],
            tap.weights.values<float>()[start + point]};
  }

  /// Whether the points lie on lines along the axes, as those of a zoom do.
  bool isSeparable() const {
    for (auto [own, size, stride] : llvm::zip_equal(taps, shape, strides))
      for (const FixedTap &tap : own)
        for (int64_t point : llvm::seq(countElements(shape)))
          if (read(tap, point) != read(tap, point / stride % size * stride))
            return false;
    return true;
  }

  Value sampleByAxes(double &weights) {
    Value result = input;
    int64_t last = getRank(input) - 1;
    for (int64_t index : llvm::reverse(llvm::seq(last - 1))) {
      int64_t size = getShape(input)[index + 2];
      weights += double(shape[index]) * double(size);
      if (weights > kMaxIndexElements)
        return nullptr;
      auto matrix = HostTensor::filled(DType::F32, {shape[index], size}, 0);
      for (const FixedTap &tap : taps[index])
        for (int64_t row : llvm::seq(shape[index])) {
          auto [position, weight] = read(tap, row * strides[index]);
          matrix.mutableValues<float>()[row * size + position] += weight;
        }
      result = node.linear(moveAxis(node, result, index + 2, last),
                           makeTable(node, matrix, "weights"));
      result = moveAxis(node, result, last, index + 2);
    }
    return result;
  }

  /// The part of the input that `points` read.
  SampledBox findSources(const SampledBox &points) const {
    SampledBox sources;
    for (ArrayRef<FixedTap> own : taps) {
      int64_t low = INT64_MAX, high = 0;
      points.forEach(strides, [&](int64_t point) {
        for (const FixedTap &tap : own)
          if (auto [position, weight] = read(tap, point); weight != 0) {
            low = std::min(low, position);
            high = std::max(high, position);
          }
      });
      sources.first.push_back(std::min(low, high));
      sources.size.push_back(high - sources.first.back() + 1);
    }
    return sources;
  }

  double countWeights(const SampledBox &points) const {
    return double(countElements(points.size)) *
           double(countElements(findSources(points).size));
  }

  /// A warp is local, so that two halves need fewer weights than the whole.
  Value sampleBlock(const SampledBox &points, double &weights) {
    // A further layer, with its slices, costs as much as this many weights.
    static constexpr double kWeightsPerLayer = 16384;
    int64_t axis = llvm::max_element(points.size) - points.size.begin();
    SampledBox front = points, back = points;
    front.size[axis] /= 2;
    back.size[axis] -= front.size[axis];
    back.first[axis] += front.size[axis];
    double whole = countWeights(points);
    if (front.size[axis] == 0 ||
        whole - countWeights(front) - countWeights(back) < kWeightsPerLayer) {
      weights += whole;
      return weights > kMaxIndexElements ? nullptr : multiplyBlock(points);
    }
    Value first = sampleBlock(front, weights);
    Value second = first ? sampleBlock(back, weights) : nullptr;
    return second ? node.concat({first, second}, axis + 2) : nullptr;
  }

  /// Adds to `row` the products of one tap from each axis, from `axis` on.
  void spread(int64_t point, const SampledBox &sources, size_t axis,
              int64_t column, float product, float *row) const {
    if (axis == taps.size()) {
      row[column] += product;
      return;
    }
    for (const FixedTap &tap : taps[axis])
      if (auto [position, weight] = read(tap, point); weight != 0)
        spread(point, sources, axis + 1,
               column * sources.size[axis] + position - sources.first[axis],
               product * weight, row);
  }

  Value multiplyBlock(const SampledBox &points) {
    SampledBox sources = findSources(points);
    int64_t columns = countElements(sources.size);
    auto matrix = HostTensor::filled(DType::F32,
                                     {countElements(points.size), columns}, 0);
    float *row = matrix.mutableValues<float>().data();
    points.forEach(strides, [&](int64_t point) {
      spread(point, sources, 0, 0, 1, row);
      row += columns;
    });
    Value patch = input;
    for (auto [index, first, size] :
         llvm::enumerate(sources.first, sources.size))
      patch = node.slice(patch, int64_t(index) + 2, first, first + size);
    patch = replaceAxes(node, patch, 2, int64_t(taps.size()),
                        getConstantSize(node, columns));
    return replaceAxes(node,
                       node.linear(patch, makeTable(node, matrix, "weights")),
                       2, 1, node.getSizes(points.size));
  }

  NodeBuilder &node;
  Value input;
  ArrayRef<SmallVector<FixedTap>> taps;
  /// Of the points of one image.
  Shape shape, strides;
  int64_t start;
};
} // namespace

static bool isSameForAllImages(const HostTensor &tensor) {
  ArrayRef<char> bytes = tensor.bytes();
  size_t image = bytes.size() / tensor.getDim(0);
  return bytes.drop_front(image) == bytes.drop_back(image);
}

Value sampleAtFixedTaps(NodeBuilder &node, Value input,
                        ArrayRef<SmallVector<FixedTap>> taps) {
  bool isShared = true;
  for (ArrayRef<FixedTap> own : taps)
    for (const FixedTap &tap : own)
      isShared &=
          isSameForAllImages(tap.positions) && isSameForAllImages(tap.weights);
  double weights = 0;
  if (isShared)
    return FixedSampler(node, input, taps, 0).sample(weights);
  SmallVector<Value> images;
  for (int64_t index : llvm::seq(taps.front().front().weights.getDim(0))) {
    Value image = node.slice(input, 0, index, index + 1);
    images.push_back(FixedSampler(node, image, taps, index).sample(weights));
    if (!images.back())
      return nullptr;
  }
  return node.concat(images, 0);
}

} // namespace mlir::armedge
