#include "armedge/Dialect/ReshapeChains.h"
#include "ShapeInference.h"
#include "mlir/IR/PatternMatch.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::armedge {

/// Whether `op` treats the elements of its one tensor alike in any shape.
static bool ignoresShape(Operation *op) {
  return llvm::TypeSwitch<Operation *, bool>(op)
             .Case<AliasOp, CastOp, ClampOp, DequantizeOp, PointwiseOp,
                   QuantizeOp, RequantizeOp, UnaryOp>([](auto) { return true; })
             .Case<CloneOp, ToCopyOp>(
                 [](auto op) { return !op.getRestrides(); })
             .Case([](ObserveOp op) { return !op.getAxis(); })
             .Default(false) &&
         !hasChannelScales(op->getResult(0).getType());
}

/// Whether `first` could take the dynamic sizes of `view`.
static bool knowsSizesOf(ReshapeOp view, ReshapeOp first) {
  return llvm::all_of(view.getDynamicSizes(), [&](Value size) {
    Operation *source = size.getDefiningOp();
    return !source || isa<LiteralOp>(source) || source->isBeforeInBlock(first);
  });
}

/// The ops after `first`, up to the last view that it can stand in for.
static SmallVector<Operation *> findViewChain(ReshapeOp first) {
  SmallVector<Operation *> chain;
  size_t length = 0;
  for (Operation *op = first; op->hasOneUse();) {
    op = *op->user_begin();
    auto view = dyn_cast<ReshapeOp>(op);
    // A view that is fused has no users, until the driver erases it.
    if (op->use_empty() ||
        (view ? !knowsSizesOf(view, first) : !ignoresShape(op)))
      break;
    chain.push_back(op);
    if (view)
      length = chain.size();
  }
  chain.truncate(length);
  return chain;
}

LogicalResult fuseReshapeChain(ReshapeOp first, PatternRewriter &rewriter) {
  if (hasChannelScales(first.getType()))
    return rewriter.notifyMatchFailure(first, "its scales follow an axis");
  SmallVector<Operation *> chain = findViewChain(first);
  if (chain.empty())
    return rewriter.notifyMatchFailure(first, "no view follows");

  auto last = cast<ReshapeOp>(chain.back());
  ArrayRef<int64_t> shape = last.getType().getShape();
  SmallVector<Value> sizes = last.getDynamicSizes();
  for (Value &size : sizes)
    if (auto literal = size.getDefiningOp<LiteralOp>())
      size = rewriter.clone(*literal)->getResult(0);
  rewriter.modifyOpInPlace(first, [&] {
    first.getDynamicSizesMutable().assign(sizes);
    first->setLoc(rewriter.getFusedLoc({first.getLoc(), last.getLoc()}));
    setResultShape(first, shape);
  });
  for (Operation *op : chain) {
    if (auto view = dyn_cast<ReshapeOp>(op))
      rewriter.replaceAllUsesWith(view, view.getInput());
    else
      rewriter.modifyOpInPlace(op, [&] { setResultShape(op, shape); });
  }
  return success();
}

LogicalResult ReshapeOp::canonicalize(ReshapeOp op, PatternRewriter &rewriter) {
  auto producer = op.getInput().getDefiningOp<ReshapeOp>();
  if (!producer || hasChannelScales(op.getType()))
    return fuseReshapeChain(op, rewriter);
  // Unlike a chain, this leaves the producer to its other users.
  rewriter.modifyOpInPlace(op, [&] {
    op.getInputMutable().assign(producer.getInput());
    op->setLoc(rewriter.getFusedLoc({producer.getLoc(), op.getLoc()}));
  });
  return success();
}

} // namespace mlir::armedge
