// Lists of tensors, which exist only while the model is imported.

#include "Core/Recipes.h"
#include "Onnx/Operators/Operators.h"
#include "armedge/Support/Limits.h"

namespace mlir::armedge::from_onnx {

Value stackItems(Node &node, ArrayRef<Item> items, int64_t axis) {
  if (!node.require(!items.empty(), "it stacks no tensor"))
    return {};
  SmallVector<Value> parts;
  for (const Item &item : items)
    parts.push_back(node.toValue(item));
  axis = node.wrapAxis(axis, getRank(parts.front()) + 1);
  for (Value &part : parts)
    part = node.unsqueeze(part, axis);
  return node.concat(parts, axis);
}

/// `sizes` gives the length of each part in turn, and its last one repeats.
static std::vector<Item> cutTensor(Node &node, Value tensor, int64_t axis,
                                   ArrayRef<int64_t> sizes, bool keepsAxis) {
  axis = node.wrapAxis(axis, getRank(tensor));
  int64_t total = node.getStaticSize(tensor, axis);
  std::vector<Item> parts;
  for (int64_t start = 0; start < total || parts.size() + 1 < sizes.size();) {
    int64_t size = sizes[std::min(parts.size(), sizes.size() - 1)];
    if (!node.require(size >= 0 && parts.size() < kMaxUnrolledSteps,
                      "it cuts a tensor into more than " +
                          Twine(kMaxUnrolledSteps) + " parts"))
      return {};
    Value part = node.slice(tensor, axis, start, start + size);
    parts.emplace_back(keepsAxis ? part : node.squeeze(part, axis));
    start += size;
  }
  return parts;
}

std::vector<Item> unstackTensor(Node &node, Value tensor, int64_t axis) {
  return cutTensor(node, tensor, axis, 1, /*keepsAxis=*/false);
}

static Item buildSplitToSequence(Node &node) {
  Shape sizes = node.integers(1);
  bool keepsAxis = node.flag("keepdims", true) || !sizes.empty();
  return Item::ofSequence(
      cutTensor(node, node.tensor(0), node.integer("axis", 0),
                sizes.empty() ? Shape{1} : sizes, keepsAxis));
}

static Value buildConcatFromSequence(Node &node) {
  ArrayRef<Item> items = node.sequence(0);
  if (node.flag("new_axis") || items.empty())
    return stackItems(node, items, node.integer("axis"));
  SmallVector<Value> parts;
  for (const Item &item : items)
    parts.push_back(node.toValue(item));
  return node.concat(parts, node.axis(parts.front()));
}

/// A position among `count`, of which the last is the default.
static int64_t getPosition(Node &node, int input, int64_t length,
                           int64_t count) {
  int64_t position = node.integer(input, count - 1);
  position += position < 0 ? length : 0;
  node.require(position >= 0 && position < count,
               "its position is outside the sequence");
  return position;
}

static Item buildSequenceAt(Node &node) {
  ArrayRef<Item> items = node.sequence(0);
  int64_t position = getPosition(node, 1, items.size(), items.size());
  return node.isRefused() ? Item() : items[position];
}

static Item buildSequenceInsert(Node &node) {
  std::vector<Item> items = node.sequence(0);
  int64_t position = getPosition(node, 2, items.size(), items.size() + 1);
  if (node.require(node.has(1) && items.size() < kMaxUnrolledSteps,
                   "it has no tensor, or its sequence is too long"))
    items.insert(items.begin() + position, node.item(1));
  return Item::ofSequence(items);
}

static Item buildSequenceErase(Node &node) {
  std::vector<Item> items = node.sequence(0);
  int64_t position = getPosition(node, 1, items.size(), items.size());
  if (!node.isRefused())
    items.erase(items.begin() + position);
  return Item::ofSequence(items);
}

static Item buildSequenceConstruct(Node &node) {
  node.ignore({"dtype"});
  std::vector<Item> items;
  for (int input : llvm::seq(node.getNumInputs()))
    items.push_back(node.item(input));
  return Item::ofSequence(items);
}

void addSequenceRows(OperatorTable &table) {
  table.add("SequenceConstruct SequenceEmpty", buildSequenceConstruct);
  table.add("SplitToSequence", buildSplitToSequence);
  table.add("ConcatFromSequence", buildConcatFromSequence);
  table.add("SequenceAt", buildSequenceAt);
  table.add("SequenceInsert", buildSequenceInsert);
  table.add("SequenceErase", buildSequenceErase);
  table.add("SequenceLength", [](Node &node) {
    return HostTensor::scalar<int64_t>(node.sequence(0).size());
  });
}

} // namespace mlir::armedge::from_onnx
