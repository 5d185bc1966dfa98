#include "Layers/Ranking.h"
#include "Core/Recipes.h"

namespace mlir::armedge {

/// Up to this length, each comparison has ops of its own, and those that a
/// result does not need are dropped.
static constexpr int64_t kMaxSortedLanes = 32;
/// Beyond this length, a network takes longer than the CPU's sort.
static constexpr int64_t kMaxNetworkLength = 1024;

static void orderPair(NodeBuilder &node, Value &low, Value &high) {
  Value smaller = node.binary(BinaryKind::min, low, high);
  high = node.binary(BinaryKind::max, low, high);
  low = smaller;
}

/// Batcher's odd-even merge sort of the slices along `axis`.
static SmallVector<Value> sortLanes(NodeBuilder &node, Value input,
                                    int64_t axis) {
  int64_t length = node.getStaticSize(input, axis);
  Sizes sizes = node.getSizes(input);
  sizes[axis] = getConstantSize(node, 1);
  // Slices of the innermost axis would fill one of the NPU's 16 channels.
  Value flat = flatten(node, moveAxis(node, input, axis, 0));
  OpFoldResult width = multiplySizes(node, sizes);
  OpFoldResult start = getConstantSize(node, 0);
  SmallVector<Value> lanes(length);
  for (Value &lane : lanes) {
    OpFoldResult end = addSizes(node, start, width);
    lane = sliceBetween(node, flat, 0, std::exchange(start, end), end);
  }
  for (int64_t run = 1; run < length; run *= 2)
    for (int64_t gap = run; gap > 0; gap /= 2)
      for (int64_t low = 0; low + gap < length; ++low)
        if (low / gap % 2 == (gap == run ? 0 : 1) &&
            low / (2 * run) == (low + gap) / (2 * run))
          orderPair(node, lanes[low], lanes[low + gap]);
  for (Value &lane : lanes)
    lane = node.reshape(lane, sizes);
  return lanes;
}

/// A bitonic sort, which orders all pairs of a stage at once. The first axis is
/// a power of two long.
static Value sortInStages(NodeBuilder &node, Value input) {
  int64_t length = node.getStaticSize(input, 0);
  Sizes sizes = node.getSizes(input);
  OpFoldResult width = multiplySizes(node, ArrayRef(sizes).drop_front());
  for (int64_t run = 1; run < length; run *= 2)
    for (int64_t gap = run; gap > 0; gap /= 2) {
      Value blocks =
          node.reshape(input, {getConstantSize(node, length / gap / 2),
                               getConstantSize(node, 2 * gap), width});
      Value low = getPart(node, blocks, 1, 0, 2);
      Value high = getPart(node, blocks, 1, 1, 2);
      if (gap == run && gap > 1)
        high = node.create<FlipOp>(getElementTypeOrSelf(high), high, 1);
      orderPair(node, low, high);
      input = node.concat({low, high}, 1);
    }
  return node.reshape(input, sizes);
}

Value sortByNetwork(NodeBuilder &node, Value input, int64_t axis) {
  int64_t length = node.getStaticSize(input, axis);
  if (node.isRefused() || length == 0 || length > kMaxNetworkLength)
    return node.create<SortOp>(getElementTypeOrSelf(input), input, axis,
                               /*descending=*/false, /*indices=*/false);
  if (length <= kMaxSortedLanes)
    return node.concat(sortLanes(node, input, axis), axis);

  Value rows = moveAxis(node, input, axis, 0);
  if (int64_t missing = int64_t(llvm::PowerOf2Ceil(length)) - length) {
    // Unlike an infinity, this filler does not widen the range.
    Sizes sizes = node.getSizes(rows);
    sizes.front() = getConstantSize(node, missing);
    Value largest = node.reduce(ReduceKind::max, rows, 0);
    rows = node.concat({rows, broadcastTo(node, largest, sizes)}, 0);
  }
  return moveAxis(node, node.slice(sortInStages(node, rows), 0, 0, length), 0,
                  axis);
}

Value selectByRank(NodeBuilder &node, Value input, int64_t axis, int64_t rank) {
  int64_t length = node.getStaticSize(input, axis);
  if (!node.require(rank >= 0 && rank < length,
                    "it asks for more elements than there are"))
    return input;
  if (rank == 0 || rank == length - 1)
    return node.reduce(rank == 0 ? ReduceKind::min : ReduceKind::max, input,
                       axis);
  if (length <= kMaxSortedLanes)
    return sortLanes(node, input, axis)[rank];
  return node.slice(sortByNetwork(node, input, axis), axis, rank, rank + 1);
}

static Value findFirstTrue(NodeBuilder &node, Value conditions, int64_t axis) {
  return node.create<ArgmaxOp>(node.builder.getI64Type(), conditions, axis,
                               /*smallest=*/false);
}

Value locateByRank(NodeBuilder &node, Value input, Value selected, int64_t axis,
                   Value rank) {
  Type count = node.builder.getI32Type();
  Value smaller =
      countTrueAlong(node, node.binary(BinaryKind::lt, input, selected), axis);
  Value isEqual = node.binary(BinaryKind::eq, input, selected);
  Value equal = node.create<CumsumOp>(count, node.cast(isEqual, count), axis);
  return findFirstTrue(
      node, node.binary(BinaryKind::gt, equal, subtract(node, rank, smaller)),
      axis);
}

SortedNumbers sortWithoutNan(NodeBuilder &node, Value input, int64_t axis) {
  Value isNan = node.unary(UnaryKind::isnan, input);
  Value largest = node.reduce(
      ReduceKind::max, node.where(isNan, node.literal(0.0), input), axis);
  Value sorted = sortByNetwork(node, node.where(isNan, largest, input), axis);
  Value last = subtract(node, node.literal(node.getStaticSize(input, axis) - 1),
                        countTrueAlong(node, isNan, axis));
  Value hasNone = node.reduce(ReduceKind::min, isNan, axis);
  return {node.where(hasNone, input, sorted),
          node.clamp(last, 0, std::nullopt)};
}

std::pair<Value, Value> findMostFrequent(NodeBuilder &node, Value input,
                                         int64_t axis) {
  int64_t length = node.getStaticSize(input, axis);
  if (!requireTableSize(node, {length, length}))
    return {input, input};
  Value agree = node.binary(BinaryKind::eq, node.unsqueeze(input, axis),
                            node.unsqueeze(input, axis + 1));
  Value counts = node.squeeze(countTrueAlong(node, agree, axis), axis);
  Value isMost = node.binary(BinaryKind::eq, counts,
                             node.reduce(ReduceKind::max, counts, axis));
  Value largest = node.reduce(ReduceKind::max, input, axis);
  Value mode =
      node.reduce(ReduceKind::min, node.where(isMost, input, largest), axis);
  Value positions =
      node.where(node.binary(BinaryKind::eq, input, mode),
                 countAlong(node, input, axis), node.literal(int64_t(0)));
  return {mode, node.reduce(ReduceKind::max, positions, axis)};
}

} // namespace mlir::armedge
