#include "Core/Recipes.h"
#include "Layers/Quantization.h"
#include "Onnx/Operators/Operators.h"
#include "armedge/Support/Limits.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::armedge::from_onnx {

static Value reshapeIfNeeded(Node &node, Value input, ArrayRef<int64_t> shape) {
  return node.requireShape(shape) ? reshapeTo(node, input, node.getSizes(shape))
                                  : input;
}

static Value buildReshape(Node &node, Value input) {
  node.getConstant(1);
  Shape shape = node.integers(1);
  if (!node.flag("allowzero"))
    for (auto [axis, size] : llvm::enumerate(shape))
      if (size == 0)
        size = node.getStaticSize(input, axis);
  if (int64_t *open = llvm::find(shape, -1); open != shape.end()) {
    *open = 1;
    if (node.requireShape(shape))
      *open = countElements(getShape(input)) /
              std::max<int64_t>(countElements(shape), 1);
  }
  return reshapeIfNeeded(node, input, shape);
}

static Value buildFlatten(Node &node, Value input) {
  ArrayRef<int64_t> shape = getShape(input);
  int64_t axis = node.integer("axis", 1);
  if (axis != shape.size())
    axis = node.wrapAxis(axis, shape.size());
  return reshapeIfNeeded(node, input,
                         {countElements(shape.take_front(axis)),
                          countElements(shape.drop_front(axis))});
}

static Value buildSqueeze(Node &node, Value input) {
  Shape axes = node.axes(1, getRank(input));
  if (axes.empty())
    for (auto [axis, size] : llvm::enumerate(getShape(input)))
      if (size == 1)
        axes.push_back(axis);
  return node.squeeze(input, axes);
}

static Value buildUnsqueeze(Node &node, Value input) {
  Shape shape(getShape(input));
  int64_t count =
      std::max(node.integers("axes").size(), node.integers(1).size());
  if (!node.require(count <= kMaxTensorRank, "it adds too many axes"))
    return input;
  Shape axes = node.axes(1, shape.size() + count);
  llvm::sort(axes);
  if (!node.isRefused())
    for (int64_t axis : axes)
      shape.insert(shape.begin() + axis, 1);
  return reshapeIfNeeded(node, input, shape);
}

static Value buildTranspose(Node &node, Value input) {
  Shape order = node.integers("perm");
  if (order.empty())
    order = Shape(llvm::reverse(getAxesFrom(0, input)));
  return permuteWeight(node, input, order);
}

static Value buildExpand(Node &node, Value input) {
  Shape shape = node.integers(1);
  ArrayRef<int64_t> own = getShape(input);
  if (own.size() > shape.size())
    shape.insert(shape.begin(), own.size() - shape.size(), 1);
  for (auto [size, ownSize] :
       llvm::zip(llvm::reverse(shape), llvm::reverse(own)))
    if (size == 1)
      size = ownSize;
  return node.requireShape(shape)
             ? broadcastTo(node, input, node.getSizes(shape))
             : input;
}

static Value buildTile(Node &node, Value input) {
  return node.create<TileOp>(getElementTypeOrSelf(input), input,
                             node.integers(1));
}

static Value buildConcat(Node &node) {
  SmallVector<Value> parts{node.tensor(0)};
  for (int input = 1; input < node.getNumInputs(); ++input)
    parts.push_back(node.tensor(input));
  int64_t axis = node.axis(parts.front());
  return parts.size() == 1 ? parts.front() : node.concat(parts, axis);
}

static Results buildSplit(Node &node, Value input) {
  int64_t axis = node.axis(input, 0), total = node.getStaticSize(input, axis);
  int64_t count = node.getNumOutputs();
  node.require(node.integer("num_outputs", count) == count,
               "it has another number of outputs than it says");
  Shape sizes = node.has("split") ? node.integers("split") : node.integers(1);
  if (sizes.empty())
    for (int64_t left = total; sizes.size() < count; left -= sizes.back())
      sizes.push_back(std::min(left, llvm::divideCeilSigned(total, count)));
  if (!node.require(sizes.size() == count && llvm::sum_of(sizes) == total &&
                        *llvm::min_element(sizes) >= 0,
                    "its parts do not add up to its input"))
    return {};
  Results results;
  int64_t start = 0;
  for (int64_t size : sizes) {
    results.push_back(node.slice(input, axis, start, start + size));
    start += size;
  }
  return results;
}

static Value sliceAxis(Node &node, Value input, int64_t axis, int64_t start,
                       int64_t end, int64_t step) {
  int64_t size = node.getStaticSize(input, axis);
  start += start < 0 ? size : 0;
  end += end < 0 ? size : 0;
  step = std::clamp(step, -size - 1, size + 1);
  if (step < 0 && size > 0) {
    input = flip(node, input, axis);
    start = size - 1 - std::clamp<int64_t>(start, 0, size - 1);
    end = size - 1 - std::clamp<int64_t>(end, -1, size - 1);
  }
  start = std::clamp<int64_t>(start, 0, size);
  end = std::clamp<int64_t>(end, 0, size);
  if (start == 0 && end == size && std::abs(step) == 1)
    return input;
  return node.slice(input, axis, start, end, std::abs(step));
}

static Value buildSlice(Node &node, Value input) {
  Shape starts = node.bounds(1), ends = node.bounds(2), steps = node.bounds(4);
  Shape axes = node.has(3)
                   ? node.axes(3, getRank(input))
                   : llvm::to_vector<6>(llvm::seq<int64_t>(starts.size()));
  if (!node.has(4))
    steps.assign(starts.size(), 1);
  if (node.require(llvm::all_equal(
                       {starts.size(), ends.size(), axes.size(), steps.size()}),
                   "its starts, ends, axes and steps differ in number"))
    for (auto [axis, start, end, step] :
         llvm::zip_equal(axes, starts, ends, steps))
      input = sliceAxis(node, input, axis, start, end, step);
  return input;
}

/// Negative amounts crop.
static Value padOrCrop(Node &node, Value input, PadMode mode, Shape before,
                       Shape after, double value) {
  bool pads = false;
  for (auto [axis, first, last] : llvm::enumerate(before, after)) {
    input = sliceAxis(node, input, axis, std::max<int64_t>(-first, 0),
                      last < 0 ? last : INT64_MAX, 1);
    first = std::max<int64_t>(first, 0);
    last = std::max<int64_t>(last, 0);
    pads |= first > 0 || last > 0;
  }
  return pads ? node.create<PadOp>(getElementTypeOrSelf(input), mode, input,
                                   before, after, value)
              : input;
}

/// All axes, in order, unless the node names some.
static Shape getAxesOrAll(Node &node, int position, Value input) {
  Shape axes = node.axes(position, getRank(input));
  return axes.empty() ? getAxesFrom(0, input) : axes;
}

static Value buildPad(Node &node) {
  Value input = node.tensor(0);
  Shape amounts = node.integers(1), axes = getAxesOrAll(node, 3, input);
  StringRef name = node.choice("mode", {"constant", "reflect", "edge", "wrap"});
  PadMode mode = name == "edge"   ? PadMode::replicate
                 : name == "wrap" ? PadMode::circular
                                  : *symbolizePadMode(name);
  if (!node.require(amounts.size() == 2 * axes.size(),
                    "it does not have two amounts for each axis"))
    return input;
  Shape before(getRank(input)), after(getRank(input));
  for (auto [index, axis] : llvm::enumerate(axes)) {
    before[axis] = amounts[index];
    after[axis] = amounts[index + axes.size()];
  }
  return padOrCrop(node, input, mode, before, after, node.real(2, 0));
}

static Value buildCenterCropPad(Node &node) {
  Value input = node.tensor(0);
  Shape sizes = node.integers(1), axes = getAxesOrAll(node, 2, input);
  Shape before(getRank(input)), after(getRank(input));
  node.require(sizes.size() == axes.size(), "it lacks a size for an axis");
  for (auto [axis, size] : llvm::zip(axes, sizes)) {
    int64_t growth = size - getShape(input)[axis];
    before[axis] = growth / 2;
    after[axis] = growth - before[axis];
  }
  return padOrCrop(node, input, PadMode::constant, before, after, 0);
}

static std::function<Value(Node &, Value)> movingBlocks(bool toSpace) {
  return [toSpace](Node &node, Value input) {
    int64_t block = node.integer("blocksize");
    bool blocksFirst = node.choice("mode", {"DCR", "CRD"}) == "DCR";
    if (!node.requireRank(input, 4, 4) ||
        !node.require(block > 0, "its block is empty"))
      return input;
    ArrayRef<int64_t> shape = getShape(input);
    int64_t channels = toSpace ? shape[1] / block / block : shape[1];
    int64_t rows = shape[2] / (toSpace ? 1 : block);
    int64_t columns = shape[3] / (toSpace ? 1 : block);
    // `order` leads from the deep form to the wide one.
    Shape wide{shape[0], channels, rows, block, columns, block};
    Shape order =
        blocksFirst ? Shape{0, 3, 4, 1, 5, 2} : Shape{0, 1, 4, 2, 5, 3};
    SmallVector<int64_t> inverse = invertPermutationVector(order);
    if (!node.requireShape(wide))
      return input;
    if (toSpace)
      return node.reshape(
          node.permute(
              node.reshape(input, applyPermutation(ArrayRef(wide), inverse)),
              order),
          Shape{shape[0], channels, rows * block, columns * block});
    return node.reshape(
        node.permute(node.reshape(input, wide), inverse),
        Shape{shape[0], channels * block * block, rows, columns});
  };
}

void addMovementRows(OperatorTable &table) {
  table.add("Identity", [](Node &node) { return node.item(0); });
  table.addMove("Reshape", buildReshape);
  table.addMove("Flatten", buildFlatten);
  table.addMove("Squeeze", buildSqueeze);
  table.addMove("Unsqueeze", buildUnsqueeze);
  table.addMove("Transpose", buildTranspose);
  table.addMove("Expand", buildExpand);
  table.addMove("Tile", buildTile);
  table.addMove("Split", buildSplit);
  table.addMove("Slice", buildSlice);
  table.addMove("DepthToSpace", movingBlocks(/*toSpace=*/true));
  table.addMove("SpaceToDepth", movingBlocks(/*toSpace=*/false));
  table.add("Concat", buildConcat);
  table.add("Pad", buildPad);
  table.add("CenterCropPad", buildCenterCropPad);
}

} // namespace mlir::armedge::from_onnx
