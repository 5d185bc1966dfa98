#include "Decompositions/Decompositions.h"
#include "armedge/Analysis/Selections.h"

namespace mlir::armedge {

static Value multiplyAlong(Value input, int64_t axis, GraphBuilder &graph) {
  int64_t length = getShape(input)[axis], half = length / 2;
  if (length == 1)
    return input;
  Value front = graph.slice(input, axis, 0, half);
  Value back = graph.slice(input, axis, half, 2 * half);
  Value product =
      multiplyAlong(graph.binary(BinaryKind::mul, front, back), axis, graph);
  if (length % 2 == 0)
    return product;
  return graph.binary(BinaryKind::mul, product,
                      graph.slice(input, axis, length - 1, length));
}

/// Each level of the tree gets a range of its own.
static Value multiplyInPairs(ReduceOp op, GraphBuilder &graph) {
  Value product = op.getInput();
  auto isKnown = [&](int64_t axis) { return getShape(product)[axis] > 0; };
  if (op.getKind() != ReduceKind::prod || !isFloatTensor(op.getType()) ||
      !isFloatTensor(product.getType()) || !llvm::all_of(op.getAxes(), isKnown))
    return nullptr;
  for (int64_t axis : op.getAxes())
    product = multiplyAlong(product, axis, graph);
  return product;
}

/// `topk`, which is the head of a sort: finds the extreme, strikes it out, and
/// starts again.
static Value selectRepeatedly(SliceOp op, GraphBuilder &graph) {
  if (!isShortTopk(op))
    return nullptr;
  auto sort = op.getInput().getDefiningOp<SortOp>();
  int64_t axis = op.getAxis(), length = getShape(sort)[axis];
  auto [first, count, step] = op.getRange();

  Value input = sort.getInput();
  ReduceKind best = ReduceKind::max, worst = ReduceKind::min;
  if (!sort.getDescending())
    std::swap(best, worst);
  Type indexType = sort.getIndices() ? op.getType().getElementType()
                                     : graph.builder.getI32Type();
  Shape shape(getRank(input), 1);
  shape[axis] = length;
  Value ramp = graph.constant(
      HostTensor::copyOf<int64_t>(shape, llvm::to_vector(llvm::seq(length)))
          .cast(getStorageDType(indexType)),
      "positions");
  // Unlike an infinity, this does not widen the range.
  Value filler = graph.reduce(worst, input, axis);

  SmallVector<Value> selected;
  Value rest = input, isFree;
  for (int64_t rank = 0; selected.size() < count; ++rank) {
    Value extreme = graph.reduce(best, rest, axis);
    Value isNext = graph.binary(BinaryKind::eq, rest, extreme);
    if (isFree)
      isNext = graph.binary(BinaryKind::bitwise_and, isNext, isFree);
    Value index = graph.create<ArgmaxOp>(indexType, isNext, axis, false);
    if (rank == first + selected.size() * step)
      selected.push_back(sort.getIndices() ? index : extreme);
    Value isOther = graph.binary(BinaryKind::ne, ramp, index);
    isFree = isFree ? graph.binary(BinaryKind::bitwise_and, isFree, isOther)
                    : isOther;
    rest = graph.where(isFree, input, filler);
  }
  return graph.concat(selected, axis);
}

void populateReductionDecompositions(RewritePatternSet &patterns) {
  addDecomposition(patterns, multiplyInPairs);
  addDecomposition(patterns, selectRepeatedly);
}

} // namespace mlir::armedge
