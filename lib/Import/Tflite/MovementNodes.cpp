// Operators that rearrange, join, pad or make tensors, and those on shapes.

#include "Core/Recipes.h"
#include "Tflite/Node.h"
#include "mlir/Dialect/Traits.h"

namespace mlir::armedge::tflite {

namespace {
/// The options of these operators hold one field.
enum class SoleSlot { NewShape = 0, SqueezeDims = 0, BlockSize = 0, Mode = 0 };
enum class ConcatenationSlot { Axis, Activation };
enum class PackSlot { Axis = 1 };
} // namespace

static Value buildReshapeNode(Node &node) {
  bool hasOperand = node.has(1) && getRank(node.tensor(1)) == 1;
  Shape shape = hasOperand ? node.integers(1) : node.list(SoleSlot::NewShape);
  // Old converters wrote this for a scalar.
  if (!hasOperand && shape == Shape{0})
    shape.clear();
  Shape stated =
      llvm::filter_to_vector<6>(shape, [](int64_t size) { return size != -1; });
  node.require(isWithinLimits(stated) && stated.size() + 1 >= shape.size(),
               "it asks for the shape " + formatShape(shape));
  return regroup(node, node.tensor(0), shape);
}

static Value buildSqueezeNode(Node &node) {
  Value input = node.tensor(0);
  Shape axes = node.list(SoleSlot::SqueezeDims), shape;
  for (int64_t &axis : axes)
    axis = node.wrapAxis(axis, getRank(input));
  for (auto [axis, size] : llvm::enumerate(getShape(input)))
    if (axes.empty() ? size != 1 : !llvm::is_contained(axes, axis))
      shape.push_back(size);
  return regroup(node, input, shape);
}

static Value insertAxis(Node &node, Value input, int64_t axis) {
  Shape shape(getShape(input));
  shape.insert(shape.begin() + node.wrapAxis(axis, getRank(input) + 1), 1);
  return regroup(node, input, shape);
}

static Value buildTransposeNode(Node &node) {
  Value input = node.tensor(0);
  Shape order = node.integers(1);
  for (int64_t &axis : order)
    axis = node.wrapAxis(axis, getRank(input));
  return reorder(node, input, order);
}

static Value buildConcatenation(Node &node) {
  SmallVector<Value> parts = node.tensors();
  int64_t axis = node.wrapAxis(node.option<int32_t>(ConcatenationSlot::Axis),
                               getRank(parts.front()));
  Layout layout = Layout::of(parts);
  for (Value &part : parts)
    part = layout.enter(node, part);
  return layout.leave(node,
                      node.activate(node.concat(parts, layout.getAxis(axis)),
                                    ConcatenationSlot::Activation));
}

static Value buildPack(Node &node) {
  SmallVector<Value> parts = node.tensors();
  int64_t axis = node.wrapAxis(node.option<int32_t>(PackSlot::Axis),
                               getRank(parts.front()) + 1);
  for (Value &part : parts)
    part = insertAxis(node, part, axis);
  return node.concat(parts, axis);
}

static Value buildReverse(Node &node) {
  Value value = node.tensor(0);
  for (int64_t axis : node.integers(1))
    value = node.create<FlipOp>(getElementTypeOrSelf(value), value,
                                node.wrapAxis(axis, getRank(value)));
  return value;
}

/// `amounts` are those before and after each axis in turn.
static Value padAxes(Node &node, Value input, ArrayRef<int64_t> amounts,
                     PadMode mode = PadMode::constant, double value = 0) {
  Shape before, after;
  for (auto [index, amount] : llvm::enumerate(amounts))
    (index % 2 ? after : before).push_back(amount);
  if (node.isRefused() || llvm::count(amounts, 0) == amounts.size())
    return input;
  // A convolution can take in the padding of an image.
  bool isSpatial = before.size() == 4 && before[0] + before[3] == 0 &&
                   after[0] + after[3] == 0;
  Layout layout = isSpatial ? Layout::channelsFirst(4) : Layout::of(input);
  return layout.leave(node, node.create<PadOp>(getElementTypeOrSelf(input),
                                               mode, layout.enter(node, input),
                                               layout.arrange(before),
                                               layout.arrange(after), value));
}

static Value buildPadNode(Node &node) {
  Value input = node.tensor(0);
  double value = 0;
  if (node.has(2) && node.require(node.known(2).getNumElements() == 1,
                                  "it has no single value to pad with"))
    value = node.known(2).getElement(0);
  return padAxes(node, input, node.integers(1, 2 * getRank(input)),
                 PadMode::constant, value);
}

static Value buildMirrorPad(Node &node) {
  Value value = node.tensor(0);
  Shape sizes(getShape(value)), amounts = node.integers(1, 2 * sizes.size());
  if (!node.flag(SoleSlot::Mode))
    return padAxes(node, value, amounts, PadMode::reflect);
  // This mode repeats the edge too.
  for (auto [axis, size] : llvm::enumerate(sizes)) {
    int64_t before = amounts[2 * axis], after = amounts[2 * axis + 1];
    if (std::min(before, after) < 0 || std::max(before, after) > size)
      return node.refuse("it pads by more than it can mirror");
    auto mirror = [&](int64_t start, int64_t end) {
      return node.create<FlipOp>(getElementTypeOrSelf(value),
                                 node.slice(value, axis, start, end),
                                 int64_t(axis));
    };
    SmallVector<Value> parts{value};
    if (before > 0)
      parts.insert(parts.begin(), mirror(0, before));
    if (after > 0)
      parts.push_back(mirror(size - after, size));
    if (parts.size() > 1)
      value = node.concat(parts, axis);
  }
  return value;
}

/// Splits the axes of `input` into `parts`, reorders those, and joins them.
static Value shuffleAxes(Node &node, Value input, ArrayRef<int64_t> parts,
                         ArrayRef<int64_t> order, ArrayRef<int64_t> shape) {
  node.require(isWithinLimits(parts), "its blocks do not fit its operand");
  return regroup(node, reorder(node, regroup(node, input, parts), order),
                 shape);
}

static Value moveBlocks(Node &node, bool toDepth) {
  Value input = node.tensor(0);
  int64_t block = node.option<int32_t>(SoleSlot::BlockSize);
  if (!node.requireRank(input, 4, 4) ||
      !node.require(isWithinLimits({block, block}) && block > 0,
                    "its block size is out of range"))
    return input;
  ArrayRef<int64_t> shape = getShape(input);
  int64_t batch = shape[0], rows = shape[1], columns = shape[2];
  int64_t depth = shape[3], area = block * block;
  Shape order{0, 1, 3, 2, 4, 5};
  if (toDepth)
    return shuffleAxes(
        node, input,
        {batch, rows / block, block, columns / block, block, depth}, order,
        {batch, rows / block, columns / block, depth * area});
  return shuffleAxes(node, input,
                     {batch, rows, columns, block, block, depth / area}, order,
                     {batch, rows * block, columns * block, depth / area});
}

namespace {
/// The operands of the operators between space and batch. Both take an image,
/// or a sequence, which is one of width 1 here.
struct BatchBlocks {
  explicit BatchBlocks(Node &node) : input(node.tensor(0)) {
    if (!node.requireRank(input, 3, 4))
      return;
    block = node.integers(1, getRank(input) - 2);
    llvm::append_range(amounts, node.integers(2, 2 * block.size()));
    amounts.resize(2 * getRank(input), 0);
    block.resize(2, 1);
    node.require(isWithinLimits(block) && countElements(block) > 0,
                 "its block is out of range");
  }

  Value input;
  Shape block;
  /// What is padded or cropped before and after each axis.
  Shape amounts{0, 0};
};
} // namespace

static Value buildSpaceToBatch(Node &node) {
  auto [input, block, amounts] = BatchBlocks(node);
  input = padAxes(node, input, amounts);
  if (!node.require(isWithinLimits(getShape(input)), "it pads by too much"))
    return input;
  Shape shape(getShape(input));
  int64_t batch = shape.front();
  shape.front() *= countElements(block);
  for (size_t axis : llvm::seq(shape.size() - 2))
    shape[axis + 1] /= block[axis];
  int64_t columns = shape.size() == 4 ? shape[2] : 1;
  return shuffleAxes(
      node, input, {batch, shape[1], block[0], columns, block[1], shape.back()},
      {2, 4, 0, 1, 3, 5}, shape);
}

static Value buildBatchToSpace(Node &node) {
  auto [value, block, amounts] = BatchBlocks(node);
  if (node.isRefused())
    return value;
  Shape shape(getShape(value));
  shape.front() /= countElements(block);
  Shape parts{block[0],
              block[1],
              shape[0],
              shape[1],
              shape.size() == 4 ? shape[2] : 1,
              shape.back()};
  for (size_t axis : llvm::seq(shape.size() - 2))
    shape[axis + 1] *= block[axis];
  value = shuffleAxes(node, value, parts, {2, 3, 0, 4, 1, 5}, shape);
  for (auto [axis, size] : llvm::enumerate(shape)) {
    int64_t start = amounts[2 * axis], end = size - amounts[2 * axis + 1];
    if (start < 0 || end > size || start > end)
      return node.refuse("it crops what it does not have");
    if (end - start < size)
      value = node.slice(value, axis, start, end);
  }
  return value;
}

static Value listSizes(Node &node, ArrayRef<int64_t> sizes) {
  return makeTable(node, HostTensor::copyOf(sizes.size(), sizes), "shape");
}

static Value broadcastToOperand(Node &node, Value input, size_t shapeOperand) {
  Shape shape = node.integers(shapeOperand);
  if (!isWithinLimits(shape))
    return node.refuse("it asks for the shape " + formatShape(shape));
  return broadcastTo(node, input, node.getSizes(shape));
}

static Value buildBroadcastArgs(Node &node) {
  Shape shape;
  node.require(OpTrait::util::getBroadcastedShape(node.integers(0),
                                                  node.integers(1), shape),
               "its shapes do not broadcast");
  return listSizes(node, shape);
}

static Value buildRange(Node &node) {
  std::array<double, 3> bounds{};
  for (auto [index, bound] : llvm::enumerate(bounds))
    if (node.require(node.known(index).getNumElements() == 1,
                     "its bounds are no scalars"))
      bound = node.known(index).getElement(0);
  return node.create<ArangeOp>(getElementTypeOrSelf(node.tensor(0)),
                               ValueRange(), bounds[0], bounds[1], bounds[2],
                               /*device=*/nullptr);
}

void addMovementNodes(NodeTable &table) {
  table["RESHAPE"] = buildReshapeNode;
  table["SQUEEZE"] = buildSqueezeNode;
  table["EXPAND_DIMS"] = [](Node &node) {
    return insertAxis(node, node.tensor(0), node.integer(1));
  };
  table["TRANSPOSE"] = buildTransposeNode;
  table["REVERSE_V2"] = buildReverse;
  table["SPACE_TO_DEPTH"] = [](Node &node) { return moveBlocks(node, true); };
  table["DEPTH_TO_SPACE"] = [](Node &node) { return moveBlocks(node, false); };
  table["SPACE_TO_BATCH_ND"] = buildSpaceToBatch;
  table["BATCH_TO_SPACE_ND"] = buildBatchToSpace;

  table["CONCATENATION"] = buildConcatenation;
  table["PACK"] = buildPack;
  table["PAD"] = buildPadNode;
  table["PADV2"] = buildPadNode;
  table["MIRROR_PAD"] = buildMirrorPad;
  table["TILE"] = [](Node &node) {
    Value input = node.tensor(0);
    return node.create<TileOp>(getElementTypeOrSelf(input), input,
                               node.integers(1, getRank(input)));
  };
  table["BROADCAST_TO"] = [](Node &node) {
    return broadcastToOperand(node, node.tensor(0), 1);
  };

  table["FILL"] = [](Node &node) {
    return broadcastToOperand(node, node.tensor(1), 0);
  };
  table["ZEROS_LIKE"] = [](Node &node) {
    Value input = node.tensor(0);
    return node.full(node.getSizes(input), 0, getElementTypeOrSelf(input));
  };
  table["RANGE"] = buildRange;
  table["SHAPE"] = [](Node &node) {
    return listSizes(node, getShape(node.tensor(0)));
  };
  table["RANK"] = [](Node &node) {
    return makeTable(node, HostTensor::scalar(getRank(node.tensor(0))), "rank");
  };
  table["BROADCAST_ARGS"] = buildBroadcastArgs;
}

} // namespace mlir::armedge::tflite
