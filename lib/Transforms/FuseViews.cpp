#include "armedge/Transforms/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_FUSEVIEWSPASS
#include "armedge/Transforms/Passes.h.inc"

namespace {

/// Whether `op` treats the elements of its one tensor alike in any shape.
bool ignoresShape(Operation *op) {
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
bool knowsSizesOf(ReshapeOp view, ReshapeOp first) {
  return llvm::all_of(view.getDynamicSizes(), [&](Value size) {
    Operation *source = size.getDefiningOp();
    return !source || isa<LiteralOp>(source) || source->isBeforeInBlock(first);
  });
}

/// The ops after `first`, up to the last view that it can stand in for.
SmallVector<Operation *> findChain(ReshapeOp first) {
  SmallVector<Operation *> chain;
  size_t length = 0;
  for (Operation *op = first; op->hasOneUse();) {
    op = *op->user_begin();
    auto view = dyn_cast<ReshapeOp>(op);
    if (view ? !knowsSizesOf(view, first) : !ignoresShape(op))
      break;
    chain.push_back(op);
    if (view)
      length = chain.size();
  }
  chain.truncate(length);
  return chain;
}

void setShape(Value value, ArrayRef<int64_t> shape) {
  value.setType(cast<RankedTensorType>(value.getType()).clone(shape));
}

struct FuseViewChain : OpRewritePattern<ReshapeOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(ReshapeOp first,
                                PatternRewriter &rewriter) const override {
    if (hasChannelScales(first.getType()))
      return rewriter.notifyMatchFailure(first, "its scales follow an axis");
    SmallVector<Operation *> chain = findChain(first);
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
      setShape(first, shape);
    });
    for (Operation *op : chain) {
      if (auto view = dyn_cast<ReshapeOp>(op))
        rewriter.replaceAllUsesWith(view, view.getInput());
      else
        rewriter.modifyOpInPlace(op,
                                 [&] { setShape(op->getResult(0), shape); });
    }
    return success();
  }
};

struct FuseViewsPass : ReportingPass<impl::FuseViewsPassBase<FuseViewsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return rewriteWith<FuseViewChain>(getOperation());
  }
};

} // namespace

} // namespace mlir::armedge
