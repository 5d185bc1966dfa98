#include "ShapeInference.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::armedge {

FailureOr<Shape> ReshapeOp::inferResultShape() {
  FailureOr<Shape> shape = getStatedShape(*this, getDynamicSizes());
  if (succeeded(shape) && hasStaticShape(getInput()) &&
      getType().hasStaticShape() &&
      countElements(*shape) != countElements(getShape(getInput())))
    return emitOpError("cannot reshape ") << formatShape(getShape(getInput()))
                                          << " to " << formatShape(*shape);
  return shape;
}

void ReshapeOp::pinSizes(ArrayRef<int64_t> sizes) {
  Shape shape = fillDynamicSizes(getType().getShape(), sizes);
  int64_t *open = llvm::find(shape, -1);
  if (open != shape.end() && hasStaticShape(getInput()) &&
      countElements(shape) < 0)
    *open = countElements(getShape(getInput())) / -countElements(shape);
  setResultShape(*this, shape);
}

OpFoldResult ReshapeOp::fold(FoldAdaptor) {
  // Equal types mean equal shapes only if they are static.
  return foldTo(*this, getInput(), getType().hasStaticShape());
}

FailureOr<Shape> ExpandOp::inferResultShape() {
  if (failed(checkBroadcastsTo(*this, getInput(), getType().getShape())))
    return failure();
  return getStatedShape(*this, getDynamicSizes());
}

void ExpandOp::pinSizes(ArrayRef<int64_t> sizes) {
  setResultShape(*this, fillDynamicSizes(getType().getShape(), sizes));
}

OpFoldResult ExpandOp::fold(FoldAdaptor) {
  return foldTo(*this, getInput(), getType().hasStaticShape());
}

FailureOr<Shape> PermuteOp::inferResultShape() {
  ArrayRef<int64_t> shape = getShape(getInput()), order = getOrder();
  if (order.size() != shape.size() || !isPermutationVector(order))
    return emitOpError("expected a permutation of ")
           << shape.size() << " dimensions, but got [" << order << "]";
  return Shape(applyPermutation(shape, order));
}

OpFoldResult PermuteOp::fold(FoldAdaptor) {
  return foldTo(*this, getInput(), isIdentityPermutation(getOrder()));
}

/// permute(permute(x, p), q) -> permute(x, p[q])
LogicalResult PermuteOp::canonicalize(PermuteOp op, PatternRewriter &rewriter) {
  auto producer = op.getInput().getDefiningOp<PermuteOp>();
  if (!producer)
    return rewriter.notifyMatchFailure(op, "its input is no permute");
  if (hasChannelScales(op.getType()))
    return rewriter.notifyMatchFailure(op, "its scales follow an axis");
  auto order = applyPermutation(producer.getOrder(), op.getOrder());
  rewriter.modifyOpInPlace(op, [&] {
    op.getInputMutable().assign(producer.getInput());
    op.setOrder(order);
    op->setLoc(rewriter.getFusedLoc({producer.getLoc(), op.getLoc()}));
  });
  return success();
}

template <typename OpT>
static SliceRange getSliceRange(OpT op) {
  int64_t size = getShape(op.getInput())[op.getAxis()];
  auto resolve = [&](int64_t bound) {
    return std::clamp<int64_t>(bound < 0 ? bound + size : bound, 0, size);
  };
  int64_t first = resolve(op.getStart());
  int64_t length = std::max<int64_t>(resolve(op.getEnd()) - first, 0);
  return {first, llvm::divideCeilSigned(length, op.getStep()), op.getStep()};
}

template <typename OpT>
static FailureOr<Shape> getSlicedShape(OpT op) {
  if (failed(checkAxis(op, op.getAxis(), op.getInput())) ||
      failed(checkValues(op, "step", op.getStep(), 1, 1)))
    return failure();
  size_t numBounds = op.getDynamicSizes().size();
  if (numBounds != 0 && numBounds != 2)
    return op.emitOpError("expected no dynamic bounds, or a start and an end");
  Shape shape(getShape(op.getInput()));
  int64_t &size = shape[op.getAxis()];
  size =
      numBounds || isDynamic(size) ? ShapedType::kDynamic : op.getRange().count;
  return shape;
}

template <typename OpT>
static bool coversAxis(OpT op) {
  if (!op.getDynamicSizes().empty())
    return false;
  int64_t size = getShape(op.getInput())[op.getAxis()];
  if (!isDynamic(size))
    return op.getRange().count == size;
  return op.getStart() == 0 && op.getEnd() == INT64_MAX && op.getStep() == 1;
}

SliceRange SliceOp::getRange() { return getSliceRange(*this); }
FailureOr<Shape> SliceOp::inferResultShape() { return getSlicedShape(*this); }

void SliceOp::pinSizes(ArrayRef<int64_t> sizes) {
  setStart(sizes[0]);
  setEnd(sizes[1]);
}

OpFoldResult SliceOp::fold(FoldAdaptor) {
  return foldTo(*this, getInput(), coversAxis(*this));
}

SliceRange UpdateSliceOp::getRange() { return getSliceRange(*this); }

FailureOr<Shape> UpdateSliceOp::inferResultShape() {
  FailureOr<Shape> sliced = getSlicedShape(*this);
  if (failed(sliced) ||
      failed(checkShape(*this, "values", getValues(), *sliced)))
    return failure();
  return Shape(getShape(getInput()));
}

void UpdateSliceOp::pinSizes(ArrayRef<int64_t> sizes) {
  setStart(sizes[0]);
  setEnd(sizes[1]);
}

OpFoldResult UpdateSliceOp::fold(FoldAdaptor) {
  return foldTo(*this, getValues(), coversAxis(*this));
}

FailureOr<Shape> ConcatOp::inferResultShape() {
  std::optional<Shape> shape;
  for (Value input : getInputs()) {
    ArrayRef<int64_t> part = getShape(input);
    if (part.size() == 1 && part[0] == 0)
      continue;
    if (failed(checkAxis(*this, getAxis(), input)))
      return failure();
    if (!shape) {
      shape = Shape(part);
      continue;
    }
    int64_t &joined = (*shape)[getAxis()];
    int64_t before = std::exchange(joined, ShapedType::kDynamic);
    if (failed(checkShape(*this, "an operand", input, *shape)))
      return failure();
    if (!isDynamic(before) && !isDynamic(part[getAxis()]))
      joined = before + part[getAxis()];
  }
  return shape.value_or(Shape{0});
}

OpFoldResult ConcatOp::fold(FoldAdaptor) {
  return getInputs().size() == 1 ? foldTo(*this, getInputs()[0]) : nullptr;
}

static bool allAre(ArrayRef<int64_t> values, int64_t expected) {
  return llvm::count(values, expected) == values.size();
}

FailureOr<Shape> TileOp::inferResultShape() {
  Shape shape(getShape(getInput()));
  if (failed(checkValues(*this, "repeats", getRepeats(), shape.size(), 0)))
    return failure();
  for (auto [size, repeats] : llvm::zip_equal(shape, getRepeats()))
    size = isDynamic(size) ? size : size * repeats;
  return shape;
}

OpFoldResult TileOp::fold(FoldAdaptor) {
  return foldTo(*this, getInput(), allAre(getRepeats(), 1));
}

FailureOr<Shape> PadOp::inferResultShape() {
  Shape shape(getShape(getInput()));
  if (failed(checkValues(*this, "before", getBefore(), shape.size(), 0)) ||
      failed(checkValues(*this, "after", getAfter(), shape.size(), 0)))
    return failure();
  for (auto [size, before, after] :
       llvm::zip_equal(shape, getBefore(), getAfter())) {
    int64_t amount = std::max(before, after);
    if (isDynamic(size) || amount == 0)
      continue;
    int64_t needed = getMode() == PadMode::reflect     ? amount + 1
                     : getMode() == PadMode::circular  ? amount
                     : getMode() == PadMode::replicate ? 1
                                                       : 0;
    if (size < needed)
      return emitOpError("cannot take ")
             << amount << " elements of padding from an axis of " << size;
    size += before + after;
  }
  return shape;
}

OpFoldResult PadOp::fold(FoldAdaptor) {
  return foldTo(*this, getInput(),
                allAre(getBefore(), 0) && allAre(getAfter(), 0));
}

FailureOr<Shape> FlipOp::inferResultShape() {
  if (failed(checkAxis(*this, getAxis(), getInput())))
    return failure();
  return Shape(getShape(getInput()));
}

} // namespace mlir::armedge
