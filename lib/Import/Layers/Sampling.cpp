#include "Layers/Sampling.h"
#include "Core/Recipes.h"
#include "Core/StoredExpression.h"
#include "Layers/FixedSampling.h"

namespace mlir::armedge {

namespace {
/// One of the neighbours that each point reads.
struct GridTap {
  /// Of int32, all within the image.
  Value positions;
  /// Null stands for ones.
  Value weights;
};
using GridTaps = SmallVector<GridTap>;
} // namespace

static Value shiftBy(NodeBuilder &node, Value value, double amount) {
  return amount == 0 ? value : add(node, value, node.literal(amount));
}

/// From the grid's -1 and 1 to pixels, which lie no farther outside the axis
/// than makes a difference.
static Value toPixelCoordinates(NodeBuilder &node, Value grid, int64_t length,
                                const GridSampling &how) {
  double size = double(length), edge = how.alignsCorners ? 0 : 0.5;
  double span = size - 1 + 2 * edge;
  Value fromEdge = scale(node, shiftBy(node, grid, 1), span / 2);
  if (how.padding == GridSampling::Padding::Reflection && span > 0) {
    Value turn =
        node.binary(BinaryKind::fmod, node.unary(UnaryKind::abs, fromEdge),
                    node.literal(2 * span));
    fromEdge = node.binary(BinaryKind::min, turn,
                           subtract(node, node.literal(2 * span), turn));
  }
  double reach = (how.padding == GridSampling::Padding::Zeros) +
                 (how.mode == GridSampling::Mode::Cubic);
  return node.clamp(shiftBy(node, fromEdge, -edge), -reach, size - 1 + reach);
}

/// Keys' cubic with a = -0.75, for a tap at `offset` from the cell.
static Value weighCubicTap(NodeBuilder &node, Value fraction, int64_t offset) {
  static constexpr std::array<double, 4> kNear{1.25, -2.25, 0, 1};
  static constexpr std::array<double, 4> kFar{-0.75, 1.5, -0.75, 0};
  Value x = offset > 0 ? subtract(node, node.literal(1.0), fraction) : fraction;
  ArrayRef<double> coefficients = offset == 0 || offset == 1 ? kNear : kFar;
  Value sum = node.literal(coefficients.front());
  for (double coefficient : coefficients.drop_front())
    sum = shiftBy(node, multiply(node, x, sum), coefficient);
  return sum;
}

/// Gives a tap that lies outside the axis what the padding says.
static GridTap padGridTap(NodeBuilder &node, GridTap tap, int64_t size,
                          const GridSampling &how) {
  auto [positions, weights] = tap;
  if (how.padding == GridSampling::Padding::Reflection &&
      how.mode == GridSampling::Mode::Cubic) {
    int64_t gap = !how.alignsCorners;
    positions = node.binary(BinaryKind::max, positions,
                            subtract(node, node.literal(-gap), positions));
    positions = node.binary(
        BinaryKind::min, positions,
        subtract(node, node.literal(2 * (size - 1) + gap), positions));
  }
  Value inside = node.clamp(positions, 0, double(size - 1));
  if (how.padding != GridSampling::Padding::Zeros)
    return {inside, weights};
  Value isInside = node.binary(BinaryKind::eq, inside, positions);
  return {inside, weights ? node.where(isInside, weights, node.literal(0.0))
                          : node.cast(isInside, node.builder.getF32Type())};
}

static GridTaps findGridTaps(NodeBuilder &node, Value grid, int64_t size,
                             const GridSampling &how) {
  Type integer = node.builder.getI32Type();
  Value pixels = toPixelCoordinates(node, grid, size, how);
  if (how.mode == GridSampling::Mode::Nearest) {
    Value nearest = node.cast(node.unary(UnaryKind::round, pixels), integer);
    return {padGridTap(node, {nearest, nullptr}, size, how)};
  }
  // As a difference, the fraction fits the cell however both are rounded.
  Value floor = node.unary(UnaryKind::floor, pixels);
  Value fraction = subtract(node, pixels, floor);
  Value cell = node.cast(floor, integer);
  bool isCubic = how.mode == GridSampling::Mode::Cubic;
  GridTaps taps;
  for (int64_t offset = isCubic ? -1 : 0; offset <= 1 + isCubic; ++offset) {
    Value weights = isCubic       ? weighCubicTap(node, fraction, offset)
                    : offset == 0 ? subtract(node, node.literal(1.0), fraction)
                                  : fraction;
    Value positions = offset ? add(node, cell, node.literal(offset)) : cell;
    taps.push_back(padGridTap(node, {positions, weights}, size, how));
  }
  return taps;
}

static Value trySamplingByLayers(NodeBuilder &node, Value input,
                                 ArrayRef<GridTaps> taps) {
  SmallVector<SmallVector<FixedTap>> fixed;
  for (const GridTaps &own : taps) {
    fixed.emplace_back();
    for (const GridTap &tap : own) {
      HostTensor positions = StoredExpression::evaluate(tap.positions);
      if (!positions || positions.getNumElements() == 0)
        return nullptr;
      HostTensor weights =
          tap.weights ? StoredExpression::evaluate(tap.weights)
                      : HostTensor::filled(DType::F32, positions.getShape(), 1);
      if (!weights)
        return nullptr;
      fixed.back().push_back({positions, weights});
    }
  }
  return sampleAtFixedTaps(node, input, fixed);
}

/// `[N, size, points]`: the weight of each position along an axis. The NPU
/// repeats a row far faster than a column, so the points come last.
static Value spreadGridTaps(NodeBuilder &node, const GridTaps &taps,
                            int64_t size) {
  auto asRow = [&](Value tensor) {
    Sizes points = node.getSizes(tensor);
    return replaceAxes(node, tensor, 1, getRank(tensor) - 1,
                       {getConstantSize(node, 1),
                        multiplySizes(node, ArrayRef(points).drop_front())});
  };
  Type narrow = node.builder.getIntegerType(size <= INT16_MAX ? 16 : 32);
  Value column = node.unsqueeze(
      node.cast(countTo(node, getConstantSize(node, size)), narrow), 1);
  Value sum;
  for (const GridTap &tap : taps) {
    Value hits = node.binary(BinaryKind::eq,
                             node.cast(asRow(tap.positions), narrow), column);
    Value weights = tap.weights ? asRow(tap.weights) : node.literal(1.0);
    weights = node.where(hits, weights, node.literal(0.0));
    sum = sum ? add(node, sum, weights) : weights;
  }
  return sum;
}

/// Multiplies every pixel by its weight for each point, axis by axis.
static Value sampleDensely(NodeBuilder &node, Value input,
                           ArrayRef<GridTaps> taps) {
  ArrayRef<int64_t> shape = getShape(input).drop_front();
  int64_t rest = countElements(shape.drop_back());
  Value sums = replaceAxes(node, input, 1, int64_t(shape.size()),
                           node.getSizes({rest, shape.back()}));
  sums = node.matmul(sums, spreadGridTaps(node, taps.back(), shape.back()));
  for (size_t axis : llvm::reverse(llvm::seq(taps.size() - 1))) {
    int64_t size = shape[axis + 1];
    rest /= size;
    Value weights = node.unsqueeze(spreadGridTaps(node, taps[axis], size), 1);
    sums = replaceAxes(node, sums, 1, 1, node.getSizes({rest, size}));
    sums = node.squeeze(
        node.reduce(ReduceKind::sum, multiply(node, sums, weights), 2), 2);
  }
  Sizes points = node.getSizes(taps.front().front().positions);
  return replaceAxes(node, sums, 2, 1, ArrayRef(points).drop_front());
}

/// An NPU without a gather would compare each point with each pixel anyway, and
/// takes far longer for that than for the products.
static bool isSmallWarp(Value input, Value grid) {
  static constexpr double kMaxProducts = 1 << 22;
  ArrayRef<int64_t> image = getShape(input).drop_front();
  ArrayRef<int64_t> points = getShape(grid).drop_front().drop_back();
  return !ShapedType::isDynamicShape(image) &&
         !ShapedType::isDynamicShape(points) &&
         double(countElements(image)) * double(countElements(points)) <=
             kMaxProducts;
}

/// Takes whole pixels, with all their channels, for each corner of the cell.
static Value sampleByGathers(NodeBuilder &node, Value input,
                             ArrayRef<GridTaps> taps) {
  int64_t last = getRank(input) - 1;
  Value pixels = moveAxis(node, input, 1, last);
  Sizes sizes = node.getSizes(pixels);
  pixels = replaceAxes(node, pixels, 0, last,
                       multiplySizes(node, ArrayRef(sizes).drop_back()));
  Value images = node.squeeze(countAlong(node, input, 0), 1);
  GridTaps corners{{node.cast(images, node.builder.getI32Type()), nullptr}};
  for (auto [own, size] : llvm::zip(taps, ArrayRef(sizes).drop_front()))
    for (GridTap corner : std::exchange(corners, {})) {
      Value start = multiply(node, corner.positions, toScalar(node, size));
      for (const GridTap &tap : own)
        corners.push_back({add(node, tap.positions, start),
                           corner.weights
                               ? multiply(node, corner.weights, tap.weights)
                               : tap.weights});
    }
  Value sum;
  for (const GridTap &corner : corners) {
    Value term = take(node, pixels, corner.positions, 0);
    if (corner.weights)
      term = multiply(node, term, node.unsqueeze(corner.weights, last));
    sum = sum ? add(node, sum, term) : term;
  }
  return moveAxis(node, sum, last, 1);
}

Value gridSample(NodeBuilder &node, Value input, Value grid,
                 const GridSampling &how) {
  int64_t last = getRank(input) - 1;
  if (!node.requireRank(input, 3, 5) ||
      !node.requireRank(grid, last + 1, last + 1) ||
      !node.require(node.getStaticSize(grid, last) == last - 1,
                    "its grid lacks a coordinate for each axis") ||
      !node.require(isFloatTensor(input.getType()) &&
                        isFloatTensor(grid.getType()),
                    "it samples integers; convert them to float first"))
    return input;
  SmallVector<GridTaps> taps;
  for (int64_t axis : getAxesFrom(2, input)) {
    int64_t size = node.getStaticSize(input, axis);
    node.require(size > 0, "its image is empty");
    // The grid names the last axis first.
    Value own = getPart(node, grid, last, last - axis, last - 1);
    taps.push_back(findGridTaps(node, node.squeeze(own, last), size, how));
  }
  if (node.isRefused())
    return input;
  if (how.hasFixedGrid)
    if (Value result = trySamplingByLayers(node, input, taps))
      return result;
  return (isSmallWarp(input, grid) ? sampleDensely
                                   : sampleByGathers)(node, input, taps);
}

Value affineGrid(NodeBuilder &node, Value theta, ArrayRef<int64_t> size,
                 bool alignsCorners) {
  int64_t rank = int64_t(size.size());
  if (!node.requireRank(theta, 3, 3) || !requireTableSize(node, size))
    return theta;
  // Sums of lines keep all bits of the coordinates, which weights would not.
  auto getColumn = [&](int64_t index) {
    Shape shape(rank, 1);
    shape.push_back(rank);
    return replaceAxes(node, getPart(node, theta, 2, index, rank + 1), 1, 2,
                       node.getSizes(shape));
  };
  Value grid = getColumn(rank);
  for (auto [axis, count] : llvm::enumerate(size)) {
    Shape shape(rank + 1 - axis, 1);
    shape.front() = count;
    auto line = HostTensor::allocate(DType::F32, shape);
    double steps = double(std::max<int64_t>(count - alignsCorners, 1));
    for (auto [index, value] : llvm::enumerate(line.mutableValues<float>()))
      value = float(double(2 * int64_t(index) + 1 - count) / steps);
    grid = add(node, grid,
               multiply(node, getColumn(rank - 1 - int64_t(axis)),
                        makeTable(node, line, "line")));
  }
  return grid;
}

} // namespace mlir::armedge
