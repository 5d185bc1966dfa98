#include "Decompositions/Decompositions.h"
#include "Utils/PlainLayers.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_UNSTACKREDUCTIONSPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// Whether ops on pairs are better than one op on a stack of `count` tensors.
bool prefersPairs(ReduceKind kind, size_t count) {
  static constexpr size_t kMaxExtremes = 8;
  // Each partial sum would be rounded.
  bool isExtreme = kind == ReduceKind::max || kind == ReduceKind::min;
  return kind != ReduceKind::prod && count > 1 &&
         count <= (isExtreme ? kMaxExtremes : 2);
}

Value skipUnsqueeze(Value value) {
  auto reshape = value.getDefiningOp<ReshapeOp>();
  return reshape ? reshape.getInput() : value;
}

/// The parts of `stack` in the shape that they had before, in which their
/// producers can fuse what follows. The stored ones come last.
SmallVector<Value> getStackedParts(ConcatOp stack, Operation *user,
                                   GraphBuilder &graph) {
  SmallVector<Value> parts(stack.getInputs());
  std::stable_partition(parts.begin(), parts.end(),
                        [](Value part) { return !isStored(part); });
  Shape shape(getShape(skipUnsqueeze(parts.front())));
  for (Value &part : parts) {
    part = skipUnsqueeze(part);
    if (getShape(part) != ArrayRef(shape))
      part = isStored(part)
                 ? storeLike(getStoredTensor(part).reshaped(shape), part, user)
                 : graph.reshape(part, shape);
  }
  return parts;
}

bool unstackReduction(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  auto stack = reduce ? reduce.getInput().getDefiningOp<ConcatOp>() : nullptr;
  if (!stack || !isFloatTensor(stack.getType()) || !mayAbsorb(op, stack) ||
      reduce.getAxes() != ArrayRef(stack.getAxis()) ||
      getShape(stack)[stack.getAxis()] != stack.getNumOperands() ||
      !prefersPairs(reduce.getKind(), stack.getNumOperands()))
    return false;

  Operation *previous = op->getPrevNode();
  OpBuilder builder(op);
  GraphBuilder graph(builder, op->getLoc());
  BinaryKind kind = reduce.getKind() == ReduceKind::max   ? BinaryKind::max
                    : reduce.getKind() == ReduceKind::min ? BinaryKind::min
                                                          : BinaryKind::add;
  Value result;
  for (Value part : getStackedParts(stack, op, graph))
    result = result ? graph.binary(kind, result, part) : part;
  if (reduce.getKind() == ReduceKind::mean)
    result = graph.binary(BinaryKind::mul, result, graph.literal(0.5));
  // Without `keepdim`, a reshape follows that undoes the one of the parts.
  Operation *last = op->hasOneUse() && isa<ReshapeOp>(*op->user_begin())
                        ? *op->user_begin()
                        : op;
  Value replaced = last->getResult(0);
  replaced.replaceAllUsesWith(
      reshapeIfNeeded(result, getShape(replaced), graph));
  passOnMarks(op, previous);
  return true;
}

struct UnstackReductionsPass
    : ReportingPass<impl::UnstackReductionsPassBase<UnstackReductionsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return rewriteFloatOps(getOperation(), unstackReduction);
  }
};

} // namespace

} // namespace mlir::armedge
