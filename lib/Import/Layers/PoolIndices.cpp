#include "Layers/PoolIndices.h"
#include "Core/Recipes.h"
#include "Core/StoredExpression.h"
#include "armedge/Dialect/ImportMarks.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::armedge {

namespace {
/// The windows of a max pool along one axis.
struct PoolAxis {
  static SmallVector<PoolAxis, 3> allOf(Operation *pool) {
    SmallVector<PoolAxis, 3> axes;
    for (auto [size, count] :
         llvm::zip_equal(getShape(pool->getOperand(0)).drop_front(2),
                         getShape(pool->getResult(0)).drop_front(2))) {
      size_t axis = axes.size();
      if (auto op = dyn_cast<PoolOp>(pool))
        axes.push_back({size, count, op.getKernel()[axis], op.getStride()[axis],
                        op.getPadding()[axis], op.getDilation()[axis], true});
      else
        axes.push_back(
            {size, count, size / count, size / count, 0, 1, size % count == 0});
    }
    return axes;
  }

  /// The first position of a window that lies in the input, and the last.
  std::pair<int64_t, int64_t> getBounds(int64_t window) const {
    if (!isRegular)
      return {window * size / count,
              llvm::divideCeilSigned((window + 1) * size, count) - 1};
    int64_t start = window * stride - padding;
    int64_t first =
        std::max<int64_t>(llvm::divideCeilSigned(-start, dilation), 0);
    int64_t last = std::min(llvm::divideFloorSigned(size - 1 - start, dilation),
                            kernel - 1);
    return {start + first * dilation, start + last * dilation};
  }

  /// The positions that all windows together span, from the padding on.
  int64_t getSpan() const {
    return (count - 1) * stride + (kernel - 1) * dilation + 1;
  }

  int64_t size, count, kernel, stride, padding, dilation;
  /// An adaptive pool's windows may differ. Then only the bounds tell of them.
  bool isRegular;
};
} // namespace

//===----------------------------------------------------------------------===//
// Indices
//===----------------------------------------------------------------------===//

/// `[windows, taps]`: the positions that each window reads. A short one repeats
/// its last, which then cannot be the first maximum.
static HostTensor listWindowPositions(NodeBuilder &node, const PoolAxis &axis) {
  int64_t longest = axis.isRegular ? std::min(axis.kernel, axis.size)
                                   : axis.size / axis.count + 2;
  if (!requireTableSize(node, {axis.count, longest}))
    return {};
  int64_t taps = 1;
  for (int64_t window : llvm::seq(axis.count)) {
    auto [first, last] = axis.getBounds(window);
    if (!node.require(first <= last, "one of its windows holds only padding"))
      return {};
    taps = std::max(taps, (last - first) / axis.dilation + 1);
  }
  SmallVector<int64_t> positions;
  for (int64_t window : llvm::seq(axis.count)) {
    auto [first, last] = axis.getBounds(window);
    for (int64_t tap : llvm::seq(taps))
      positions.push_back(std::min(first + tap * axis.dilation, last));
  }
  return HostTensor::copyOf<int64_t>({axis.count, taps}, positions);
}

Value maxPoolIndices(NodeBuilder &node, Value pooled) {
  Operation *pool = pooled.getDefiningOp();
  Value input = pool->getOperand(0);
  int64_t rank = getRank(input);
  for (int64_t axis : getAxesFrom(2, input))
    node.getStaticSize(input, axis);
  if (node.isRefused())
    return pooled;
  SmallVector<PoolAxis> axes = PoolAxis::allOf(pool);
  Shape strides = getContiguousStrides(getShape(input).drop_front(2));

  // The taps gather in a new last axis, row by row.
  Value windows = node.unsqueeze(input, rank), starts;
  Shape taps(axes.size());
  for (int64_t index : llvm::reverse(llvm::seq(rank - 2))) {
    HostTensor positions = listWindowPositions(node, axes[index]);
    if (!positions)
      return pooled;
    taps[index] = positions.getDim(1);
    windows =
        take(node, windows, makeTable(node, positions, "taps"), index + 2);
    windows = replaceAxes(
        node, moveAxis(node, windows, index + 3, rank), rank, 2,
        getConstantSize(node, countElements(ArrayRef(taps).drop_front(index))));
    Shape shape(rank - 2 - index, 1);
    shape.front() = axes[index].count;
    Value own = makeTable(
        node, positions.strided(shape.front(), taps[index]).reshaped(shape),
        "starts");
    own = multiply(node, own, node.literal(strides[index]));
    starts = starts ? add(node, starts, own) : own;
  }
  Value isMaximum =
      node.binary(BinaryKind::eq, node.unsqueeze(pooled, rank), windows);
  Value tap = node.squeeze(
      node.create<ArgmaxOp>(node.builder.getI64Type(), isMaximum, rank, false),
      rank);

  // Each full row of taps moves on by a row of the input, less its own length.
  Value offset = multiply(node, tap, node.literal(axes.back().dilation));
  for (int64_t index : llvm::reverse(llvm::seq(rank - 3))) {
    int64_t step =
        axes[index].dilation * strides[index] -
        taps[index + 1] * axes[index + 1].dilation * strides[index + 1];
    Value rows = node.binary(
        BinaryKind::floor_div, tap,
        node.literal(countElements(ArrayRef(taps).drop_front(index + 1))));
    offset = add(node, offset, multiply(node, rows, node.literal(step)));
  }
  Value indices = add(node, offset, starts);
  indices.getDefiningOp()->setDiscardableAttr(kPoolIndicesMark,
                                              node.builder.getUnitAttr());
  return indices;
}

//===----------------------------------------------------------------------===//
// Undoing a pool
//===----------------------------------------------------------------------===//

static Value skipReshapesOfIndices(Value indices) {
  while (isa_and_present<AliasOp, CloneOp, ReshapeOp>(indices.getDefiningOp()))
    indices = indices.getDefiningOp()->getOperand(0);
  return indices;
}

/// The pool whose indices these are, if it is cheap to undo tap by tap.
static Operation *findIndexedPool(Value indices) {
  static constexpr double kMaxTaps = 64;
  Operation *op = skipReshapesOfIndices(indices).getDefiningOp();
  if (!op || !op->hasAttr(kPoolIndicesMark))
    return nullptr;
  while (!isa<PoolOp, AdaptivePoolOp>(op))
    op = op->getOperand(0).getDefiningOp();
  double taps = 1;
  for (const PoolAxis &axis : PoolAxis::allOf(op)) {
    if (!axis.isRegular)
      return nullptr;
    taps *= double(std::max(axis.kernel, axis.stride));
  }
  return taps <= kMaxTaps ? op : nullptr;
}

/// Whether the element at `tap` of each window lies in the input and equals the
/// window's maximum. `padded` spans all windows.
static Value isTapMaximum(NodeBuilder &node, Value padded, Value pooled,
                          ArrayRef<PoolAxis> axes, ArrayRef<int64_t> tap) {
  Value element = padded;
  Shape strides;
  SmallVector<Value> conditions;
  for (auto [index, axis, own] : llvm::enumerate(axes, tap)) {
    int64_t first = own * axis.dilation;
    element = node.slice(element, int64_t(index) + 2, first,
                         first + (axis.count - 1) * axis.stride + 1);
    strides.push_back(axis.stride);
    Shape shape(axes.size() - index, 1);
    shape.front() = axis.count;
    auto inside = HostTensor::allocate(DType::Bool, shape);
    for (auto [window, isInside] :
         llvm::enumerate(inside.mutableValues<bool>())) {
      int64_t position = int64_t(window) * axis.stride + first - axis.padding;
      isInside = position >= 0 && position < axis.size;
    }
    if (llvm::is_contained(inside.values<bool>(), false))
      conditions.push_back(makeTable(node, inside, "inside"));
  }
  // A pool skips elements as it reads, where a slice with a step is copied.
  Shape ones(axes.size(), 1);
  element = node.create<PoolOp>(
      getElementTypeOrSelf(element), PoolKind::max, element, ones, strides,
      Shape(axes.size(), 0), ones,
      /*ceil_mode=*/false, /*exclude_padding=*/false, /*divisor=*/nullptr);
  Value result = node.binary(BinaryKind::eq, element, pooled);
  for (Value condition : conditions)
    result = node.binary(BinaryKind::bitwise_and, result, condition);
  return result;
}

/// For each tap, whether it is its window's first maximum. So exactly one tap
/// wins, however many become equal when they are quantized.
static SmallVector<Value> findWinningTaps(NodeBuilder &node, Operation *pool,
                                          ArrayRef<PoolAxis> axes,
                                          ArrayRef<int64_t> kernel) {
  Value padded = pool->getOperand(0), pooled = pool->getResult(0), found;
  for (auto [index, axis] : llvm::enumerate(axes))
    padded = extendAxis(
        node, padded, int64_t(index) + 2, axis.padding,
        std::max<int64_t>(axis.getSpan() - axis.padding - axis.size, 0));
  SmallVector<Value> wins;
  for (int64_t tap : llvm::seq(countElements(kernel) - 1)) {
    Value isMaximum = isTapMaximum(node, padded, pooled, axes,
                                   delinearize(tap, computeStrides(kernel)));
    wins.push_back(found ? node.binary(BinaryKind::gt, isMaximum, found)
                         : isMaximum);
    found = found ? node.binary(BinaryKind::bitwise_or, found, isMaximum)
                  : isMaximum;
  }
  wins.push_back(
      found ? node.unary(UnaryKind::bitwise_not, found)
            : node.full(node.getSizes(pooled), 1, node.builder.getI1Type()));
  return wins;
}

/// Joins the images that each hold every `stride`-th position. With channels
/// last, that takes no transpose.
static Value interleavePhases(NodeBuilder &node, SmallVector<Value> phases,
                              ArrayRef<PoolAxis> axes) {
  int64_t last = int64_t(axes.size()) + 1;
  for (Value &phase : phases)
    phase = moveAxis(node, phase, 1, last);
  for (int64_t axis : llvm::reverse(llvm::seq<int64_t>(1, last))) {
    int64_t stride = axes[axis - 1].stride;
    Sizes sizes = node.getSizes(phases.front());
    sizes[axis] = getConstantSize(
        node, node.getStaticSize(phases.front(), axis) * stride);
    SmallVector<Value> joined;
    for (size_t first = 0; first < phases.size(); first += stride)
      joined.push_back(node.reshape(
          node.concat(ArrayRef(phases).slice(first, stride), axis + 1), sizes));
    phases = std::move(joined);
  }
  return moveAxis(node, phases.front(), last, 1);
}

/// The `length` positions from `first` on, with zeros where there are none.
static Value cropOrExtend(NodeBuilder &node, Value input, int64_t axis,
                          int64_t first, int64_t length) {
  int64_t size = node.getStaticSize(input, axis);
  if (first > 0 || size > length)
    input = node.slice(input, axis, first, first + length);
  return extendAxis(node, input, axis, 0,
                    std::max<int64_t>(first + length - size, 0));
}

/// Has the shape of the pool's input. All arithmetic is on pooled sizes.
static Value undoMaxPool(NodeBuilder &node, Operation *pool, Value values) {
  SmallVector<PoolAxis> axes = PoolAxis::allOf(pool);
  Shape kernel = llvm::map_to_vector<6>(axes, std::mem_fn(&PoolAxis::kernel));
  Shape strides = llvm::map_to_vector<6>(axes, std::mem_fn(&PoolAxis::stride));
  values = reshapeTo(node, values, node.getSizes(pool->getResult(0)));
  SmallVector<Value> wins = findWinningTaps(node, pool, axes, kernel);
  if (node.isRefused())
    return values;

  // Where windows overlap, an earlier tap is that of a later window.
  SmallVector<Value> phases(countElements(strides));
  for (int64_t tap : llvm::reverse(llvm::seq(countElements(kernel)))) {
    Value condition = wins[tap], moved = values;
    int64_t phase = 0;
    for (auto [index, axis, own] :
         llvm::enumerate(axes, delinearize(tap, computeStrides(kernel)))) {
      int64_t shift = own * axis.dilation / axis.stride;
      int64_t rest = (axis.kernel - 1) * axis.dilation / axis.stride - shift;
      phase = phase * axis.stride + own * axis.dilation % axis.stride;
      condition = extendAxis(node, condition, int64_t(index) + 2, shift, rest);
      moved = extendAxis(node, moved, int64_t(index) + 2, shift, rest);
    }
    phases[phase] = node.where(
        condition, moved, phases[phase] ? phases[phase] : node.literal(0.0));
  }
  for (Value &phase : phases)
    if (!phase)
      phase = node.full(node.getSizes(phases.front()), 0,
                        getElementTypeOrSelf(values));

  Value result = interleavePhases(node, phases, axes);
  for (auto [index, axis] : llvm::enumerate(axes))
    result =
        cropOrExtend(node, result, int64_t(index) + 2, axis.padding, axis.size);
  return result;
}

/// Along the last axis, for indices that may name any position.
static Value unpoolAnywhere(NodeBuilder &node, Value values, Value indices,
                            int64_t length) {
  // Beyond this many comparisons, the CPU is the better place.
  static constexpr double kMaxComparisons = 1 << 22;
  int64_t last = getRank(values) - 1;
  Type element = getElementTypeOrSelf(values);
  double comparisons = double(length);
  for (int64_t size : getShape(values))
    comparisons *= double(std::max<int64_t>(size, 1));
  Sizes sizes = node.getSizes(values);
  sizes.back() = getConstantSize(node, length);
  if (comparisons > kMaxComparisons) {
    OpFoldResult rows = multiplySizes(node, ArrayRef(sizes).drop_back());
    Value starts = multiply(node, countTo(node, rows), node.literal(length));
    starts = replaceAxes(node, node.unsqueeze(starts, 1), 0, 1,
                         ArrayRef(sizes).drop_back());
    Value zeros = node.full(multiplySizes(node, sizes), 0, element);
    return node.reshape(node.create<PutOp>(element, zeros,
                                           add(node, starts, indices), values,
                                           0),
                        sizes);
  }
  // Each position reads the last value that names it, or a zero before them.
  Value hits = node.binary(
      BinaryKind::eq, node.unsqueeze(indices, last),
      node.unsqueeze(countTo(node, getConstantSize(node, length)), 1));
  Value numbers =
      add(node, countAlong(node, values, last), node.literal(int64_t(1)));
  Value sources = node.reduce(
      ReduceKind::max, node.where(hits, numbers, node.literal(int64_t(0))),
      last + 1);
  return node.create<GatherOp>(element, extendAxis(node, values, last, 1, 0),
                               node.squeeze(sources, last + 1), last);
}

Value maxUnpool(NodeBuilder &node, Value values, Value indices,
                ArrayRef<int64_t> size) {
  int64_t rank = getRank(values), first = rank - int64_t(size.size());
  if (!node.requireRank(values, int64_t(size.size()) + 1) ||
      !node.requireRank(indices, rank, rank) || !requireTableSize(node, size))
    return values;
  int64_t count = 1, length = countElements(size);
  for (int64_t axis : getAxesFrom(first, values))
    count *= node.getStaticSize(values, axis);
  Sizes sizes = node.getSizes(values);
  sizes.truncate(first);
  sizes.append(node.getSizes(size));

  Operation *pool = findIndexedPool(indices);
  if (!pool ||
      countElements(getShape(pool->getResult(0)).drop_front(2)) != count) {
    auto asRows = [&](Value tensor) {
      return replaceAxes(node, tensor, first, rank - first,
                         getConstantSize(node, count));
    };
    Value rows = asRows(values);
    return reshapeTo(node, unpoolAnywhere(node, rows, asRows(indices), length),
                     sizes);
  }
  Value result = undoMaxPool(node, pool, values);
  if (node.isRefused())
    return values;
  // An index keeps its number in an image of another size.
  if (int64_t own = countElements(getShape(result).drop_front(2));
      own != length) {
    result = replaceAxes(node, result, 2, getRank(result) - 2,
                         getConstantSize(node, own));
    result = cropOrExtend(node, result, 2, 0, length);
  }
  return reshapeTo(node, result, sizes);
}

Value tryFlatMaxUnpool(NodeBuilder &node, Value values, Value indices,
                       int64_t length) {
  auto sum = skipReshapesOfIndices(indices).getDefiningOp<BinaryOp>();
  Operation *pool = sum && sum.getKind() == BinaryKind::add
                        ? findIndexedPool(sum.getLhs())
                        : nullptr;
  if (!pool || !hasStaticShape(pool->getOperand(0)) || !hasStaticShape(sum) ||
      getShape(values) != getShape(indices) ||
      countElements(getShape(pool->getOperand(0))) != length ||
      getShape(sum) != getShape(sum.getLhs()))
    return nullptr;
  HostTensor starts = StoredExpression::evaluate(sum.getRhs());
  if (!starts)
    return nullptr;
  starts = starts.cast(DType::I64).broadcastTo(getShape(sum));
  int64_t count = countElements(getShape(pool->getResult(0)).drop_front(2));
  int64_t size = countElements(getShape(pool->getOperand(0)).drop_front(2));
  for (auto [index, start] : llvm::enumerate(starts.values<int64_t>()))
    if (start != int64_t(index) / count * size)
      return nullptr;
  return flatten(node, undoMaxPool(node, pool, values));
}

} // namespace mlir::armedge
