// Operators that pick parts of a tensor.

#include "Core/Recipes.h"
#include "Tflite/Node.h"
#include "armedge/Support/Limits.h"

namespace mlir::armedge::tflite {

namespace {
// clang-format off
enum class StridedSliceSlot { BeginMask, EndMask, EllipsisMask, NewAxisMask,
                              ShrinkAxisMask, Offset };
// clang-format on
enum class UnpackSlot { Axis = 1 };
enum class GatherSlot { Axis, BatchDims };
enum class OneHotSlot { Axis };
} // namespace

/// `count` elements from `first` on, in steps that may be negative.
static Value pickRun(Node &node, Value input, int64_t axis, int64_t first,
                     int64_t count, int64_t step = 1) {
  int64_t size = node.getStaticSize(input, axis);
  int64_t last = first + (count - 1) * step;
  int64_t low = std::min(first, last), high = std::max(first, last);
  if (!node.require(count == 0 || (count > 0 && low >= 0 && high < size),
                    "it reaches beyond its operand") ||
      (count == size && step == 1))
    return input;
  Layout layout = Layout::of(input);
  axis = layout.getAxis(axis);
  Value part = node.slice(layout.enter(node, input), axis, low,
                          count == 0 ? low : high + 1, std::abs(step));
  if (step < 0)
    part = node.create<FlipOp>(getElementTypeOrSelf(part), part, axis);
  return layout.leave(node, part);
}

static Value buildSliceNode(Node &node) {
  Value value = node.tensor(0);
  Shape shape(getShape(value));
  Shape begins = node.integers(1, shape.size());
  Shape counts = node.integers(2, shape.size());
  for (auto [axis, size, begin, count] : llvm::enumerate(shape, begins, counts))
    value =
        pickRun(node, value, axis, begin, count == -1 ? size - begin : count);
  return value;
}

/// NumPy's indexing, with a bit in some mask for each part that is no range.
static Value buildStridedSlice(Node &node) {
  using enum StridedSliceSlot;
  Value value = node.tensor(0);
  Shape sizes(getShape(value)), begins = node.integers(1), shape;
  Shape ends = node.integers(2, begins.size());
  Shape steps = node.integers(3, begins.size());
  auto isSet = [&](StridedSliceSlot mask, size_t entry) {
    return (node.option<uint32_t>(mask) >> entry & 1) != 0;
  };
  if (!node.require(begins.size() <= kMaxTensorRank &&
                        !llvm::is_contained(steps, 0),
                    "it has too many ranges, or a step of 0"))
    return value;
  size_t axis = 0;
  auto keepAllBut = [&](size_t count) {
    while (axis + count < sizes.size())
      shape.push_back(sizes[axis++]);
  };
  for (auto [entry, begin, end, step] : llvm::enumerate(begins, ends, steps)) {
    if (isSet(EllipsisMask, entry)) {
      keepAllBut(
          llvm::count_if(llvm::seq(entry + 1, begins.size()), [&](size_t next) {
            return !isSet(NewAxisMask, next);
          }));
      continue;
    }
    if (isSet(NewAxisMask, entry)) {
      shape.push_back(1);
      continue;
    }
    if (axis == sizes.size())
      return node.refuse("it has more ranges than its operand has axes");
    // A run backwards ends before position 0.
    int64_t size = sizes[axis], lowest = step < 0 ? -1 : 0;
    auto resolve = [&](int64_t place) {
      return std::clamp(place < 0 ? place + size : place, lowest,
                        size + lowest);
    };
    auto [from, to] =
        step < 0 ? std::pair(size - 1, lowest) : std::pair(lowest, size);
    if (!isSet(BeginMask, entry))
      from = resolve(begin);
    if (!isSet(EndMask, entry))
      to = resolve(node.flag(Offset) ? from + end : end);
    int64_t count = 1;
    if (!isSet(ShrinkAxisMask, entry)) {
      count = std::max<int64_t>(llvm::divideCeilSigned(to - from, step), 0);
      shape.push_back(count);
    }
    value = pickRun(node, value, axis++, from, count, count > 1 ? step : 1);
  }
  keepAllBut(0);
  return regroup(node, value, shape);
}

/// One of `sizes` may be -1, for what the others leave.
static NodeResults splitInto(Node &node, Value input, int64_t axis,
                             Shape sizes) {
  int64_t total = node.getStaticSize(input, axis), first = 0;
  if (int64_t *open = llvm::find(sizes, -1); open != sizes.end())
    *open = total - (llvm::sum_of(sizes) + 1);
  node.require(llvm::sum_of(sizes) == total, "its parts do not add up");
  NodeResults parts;
  for (int64_t size : sizes)
    parts.push_back(
        pickRun(node, input, axis, std::exchange(first, first + size), size));
  return parts;
}

static NodeResults buildSplitNode(Node &node) {
  Value input = node.tensor(1);
  int64_t axis = node.wrapAxis(node.integer(0), getRank(input));
  int64_t count = node.results.size();
  return splitInto(node, input, axis,
                   Shape(count, node.getStaticSize(input, axis) / count));
}

static NodeResults buildSplitV(Node &node) {
  Value input = node.tensor(0);
  return splitInto(node, input, node.wrapAxis(node.integer(2), getRank(input)),
                   node.integers(1, node.results.size()));
}

static NodeResults buildUnpack(Node &node) {
  Value input = node.tensor(0);
  int64_t axis =
      node.wrapAxis(node.option<int32_t>(UnpackSlot::Axis), getRank(input));
  NodeResults parts =
      splitInto(node, input, axis, Shape(node.results.size(), 1));
  for (Value &part : parts)
    part = node.squeeze(part, axis);
  return parts;
}

static Value buildGatherNode(Node &node) {
  Value input = node.tensor(0), indices = node.tensor(1);
  int64_t axis =
      node.wrapAxis(node.option<int32_t>(GatherSlot::Axis), getRank(input));
  int64_t batches = node.option<int32_t>(GatherSlot::BatchDims);
  batches += batches < 0 ? getRank(indices) : 0;
  if (batches < 0 || batches > std::min(axis, getRank(indices)) ||
      countElements(getShape(indices).take_front(batches)) != 1)
    return node.refuse("each member of its batch has indices of its own");
  return take(node, input,
              regroup(node, indices, getShape(indices).drop_front(batches)),
              axis);
}

static Value buildGatherNd(Node &node) {
  Value input = node.tensor(0), indices = node.tensor(1);
  int64_t depth = node.getStaticSize(indices, -1);
  if (!node.requireRank(input, std::max<int64_t>(depth, 1)))
    return input;
  ArrayRef<int64_t> indexed = getShape(input).take_front(depth);
  Value strides = makeTable(
      node, HostTensor::copyOf<int64_t>(depth, getContiguousStrides(indexed)));
  int64_t last = getRank(indices) - 1;
  Value rows = node.reduce(
      ReduceKind::sum,
      multiply(node, node.cast(indices, node.builder.getI64Type()), strides),
      last);
  return take(node,
              replaceAxes(node, input, 0, depth,
                          getConstantSize(node, countElements(indexed))),
              node.squeeze(rows, last), 0);
}

static Value buildOneHotNode(Node &node) {
  Value indices = node.tensor(0);
  int64_t rank = getRank(indices) + 1, depth = node.integer(1);
  int64_t axis = node.wrapAxis(node.option<int32_t>(OneHotSlot::Axis), rank);
  Shape shape(rank - axis, 1), strides(rank - axis, 0);
  shape.front() = depth;
  strides.front() = 1;
  Value isHot = node.binary(BinaryKind::eq, node.unsqueeze(indices, axis),
                            makeIndices(node, shape, strides));
  return node.where(isHot, node.tensor(2), node.tensor(3));
}

void addSliceNodes(NodeTable &table) {
  table["SLICE"] = buildSliceNode;
  table["STRIDED_SLICE"] = buildStridedSlice;
  table["SPLIT"] = buildSplitNode;
  table["SPLIT_V"] = buildSplitV;
  table["UNPACK"] = buildUnpack;
  table["GATHER"] = buildGatherNode;
  table["GATHER_ND"] = buildGatherNd;
  table["EMBEDDING_LOOKUP"] = [](Node &node) {
    return take(node, node.tensor(1), node.tensor(0), 0);
  };
  table["ONE_HOT"] = buildOneHotNode;
}

} // namespace mlir::armedge::tflite
