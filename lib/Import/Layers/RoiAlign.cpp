// The samples of a box lie on lines, so each axis is pooled by itself.

#include "Layers/RoiAlign.h"
#include "Core/Recipes.h"
#include "Core/StoredExpression.h"

namespace mlir::armedge {

namespace {
/// The samples along one axis. All broadcast to `[boxes, bins, samples]`.
struct RoiSamples {
  /// Within the axis.
  Value pixels;
  /// A sample far outside the axis reads 0, as does one of an empty box.
  Value isInside;
  /// 0 for a sample that only fills up a bin, and repeats its last.
  Value shares;
};
} // namespace

/// `boxes` is `[boxes, 1, 4]` in pixels, and `column` that of the axis' start.
static RoiSamples placeRoiSamples(NodeBuilder &node, Value boxes,
                                  int64_t column, int64_t bins, int64_t size,
                                  const RoiAlignment &how) {
  Type real = node.builder.getF32Type();
  auto count = [&](int64_t end) {
    return node.cast(countTo(node, getConstantSize(node, end)), real);
  };
  Value start = getPart(node, boxes, 2, column, 4);
  Value extent = subtract(node, getPart(node, boxes, 2, column + 2, 4), start);
  if (how.isAligned)
    start = subtract(node, start, node.literal(0.5));
  else
    extent = node.clamp(extent, 1, std::nullopt);
  Value bin = divide(node, extent, node.literal(double(bins)));
  start = add(node, start, multiply(node, bin, node.unsqueeze(count(bins), 1)));

  // Samples that follow the box's size are about a pixel apart. This many reach
  // across the axis, once those far before it are skipped.
  int64_t slots = how.samples > 0 ? how.samples : size + 7;
  requireTableSize(node, {bins, slots, size});
  Value numbers = count(slots), samples = node.literal(double(slots));
  Value shares = node.literal(1.0 / double(slots)), hasSamples;
  if (how.samples <= 0) {
    Value before = subtract(node, node.literal(-2.0), start);
    numbers =
        add(node, numbers,
            node.unary(UnaryKind::floor, node.clamp(before, 0, std::nullopt)));
    hasSamples = node.binary(BinaryKind::gt, bin, node.literal(0.0));
    samples = node.clamp(node.unary(UnaryKind::ceil, bin), 1, std::nullopt);
    Value isUsed = node.binary(BinaryKind::lt, numbers,
                               subtract(node, samples, node.literal(0.5)));
    shares = node.where(isUsed, node.unary(UnaryKind::reciprocal, samples),
                        node.literal(0.0));
    numbers = node.binary(BinaryKind::min, numbers,
                          subtract(node, samples, node.literal(1.0)));
  }
  Value pixels = add(node, start,
                     multiply(node, add(node, numbers, node.literal(0.5)),
                              divide(node, bin, samples)));
  Value isInside = node.binary(
      BinaryKind::bitwise_and,
      node.binary(BinaryKind::ge, pixels, node.literal(-1.0)),
      node.binary(BinaryKind::le, pixels, node.literal(double(size))));
  if (hasSamples)
    isInside = node.binary(BinaryKind::bitwise_and, isInside, hasSamples);
  return {node.clamp(pixels, 0, double(size - 1)), isInside, shares};
}

/// From `[boxes or 1, rows, size]` to `[boxes, rows, bins]`.
static Value averageRoiAxis(NodeBuilder &node, Value rows,
                            const RoiSamples &samples) {
  Value positions =
      node.cast(countAlong(node, rows, 2), node.builder.getF32Type());
  Value distances =
      node.unary(UnaryKind::abs,
                 subtract(node, node.unsqueeze(samples.pixels, 3), positions));
  Value nearness =
      node.clamp(subtract(node, node.literal(1.0), distances), 0, std::nullopt);
  Value shares =
      node.where(samples.isInside, samples.shares, node.literal(0.0));
  Value weights = node.squeeze(
      node.reduce(ReduceKind::sum,
                  multiply(node, nearness, node.unsqueeze(shares, 3)), 2),
      2);

  // Boxes that are known become the weights of linear layers.
  static constexpr int64_t kMaxLayers = 256;
  int64_t boxes = node.isRefused() ? 0 : getShape(weights).front();
  if (!StoredExpression::of(weights) || boxes == 0 || boxes > kMaxLayers)
    return node.matmul(rows, node.transpose(weights, 1, 2));
  SmallVector<Value> parts;
  for (int64_t box : llvm::seq(boxes))
    parts.push_back(node.linear(
        getShape(rows).front() == 1 ? rows : getPart(node, rows, 0, box, boxes),
        node.squeeze(getPart(node, weights, 0, box, boxes), 0)));
  return node.concat(parts, 0);
}

/// As `averageRoiAxis`.
static Value maximizeRoiAxis(NodeBuilder &node, Value rows,
                             const RoiSamples &samples) {
  Type integer = node.builder.getI32Type();
  int64_t size = node.getStaticSize(rows, 2);
  Value floor = node.unary(UnaryKind::floor, samples.pixels);
  Value fraction = subtract(node, samples.pixels, floor);
  Value starts = node.cast(countAlong(node, rows, 0), integer);
  starts = multiply(node, starts, node.literal(size));
  Value lines = node.transpose(rows, 1, 2);
  lines = replaceAxes(node, lines, 0, 2,
                      multiplySizes(node, {node.getSize(rows, 0),
                                           getConstantSize(node, size)}));
  auto weigh = [&](int64_t offset, Value weights) {
    Value cell = add(node, node.cast(floor, integer), node.literal(offset));
    cell = add(node, node.clamp(cell, 0, double(size - 1)), starts);
    weights = node.where(samples.isInside, weights, node.literal(0.0));
    return multiply(node, take(node, lines, cell, 0),
                    node.unsqueeze(weights, 3));
  };
  Value before = weigh(0, subtract(node, node.literal(1.0), fraction));
  Value larger = node.binary(BinaryKind::max, before, weigh(1, fraction));
  return node.transpose(
      node.squeeze(node.reduce(ReduceKind::max, larger, 2), 2), 1, 2);
}

Value roiAlign(NodeBuilder &node, Value input, Value boxes, Value images,
               const RoiAlignment &how) {
  if (!node.requireRank(input, 4, 4) || !node.requireRank(boxes, 2, 2) ||
      !node.require(how.height > 0 && how.width > 0, "its result is empty") ||
      !node.require(isFloatTensor(input.getType()),
                    "it samples integers; convert them to float first"))
    return input;
  int64_t channels = node.getStaticSize(input, 1);
  int64_t height = node.getStaticSize(input, 2);
  int64_t width = node.getStaticSize(input, 3);
  if (getShape(input).front() != 1)
    input = take(node, input, images, 0);
  boxes = node.cast(boxes, node.builder.getF32Type());
  boxes = node.unsqueeze(scale(node, boxes, how.scale), 1);

  // Pools the last axis of `[boxes, channels, other, size]`, which then swaps
  // places with the other.
  auto pool = [&](Value image, int64_t column, int64_t other, int64_t size,
                  int64_t bins) {
    Value rows =
        replaceAxes(node, image, 1, 2, getConstantSize(node, channels * other));
    rows = (how.takesMaximum ? maximizeRoiAxis : averageRoiAxis)(
        node, rows, placeRoiSamples(node, boxes, column, bins, size, how));
    return node.transpose(
        replaceAxes(node, rows, 1, 1, node.getSizes({channels, other})), 2, 3);
  };
  Value narrow = pool(input, 0, height, width, how.width);
  return pool(narrow, 1, how.width, height, how.height);
}

} // namespace mlir::armedge
