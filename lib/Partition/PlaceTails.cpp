#include "armedge/Analysis/Selections.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Partition/Passes.h"
#include "armedge/Partition/Tail.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/SlicedConcats.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_PLACETAILSPASS
#include "armedge/Partition/Passes.h.inc"

namespace {

/// The axis of a permute's or a reshape's operand that becomes `axis`.
std::optional<int64_t> findAxisBeforeView(Operation *view, int64_t axis) {
  if (auto permute = dyn_cast_or_null<PermuteOp>(view))
    return permute.getOrder()[axis];
  auto reshape = dyn_cast_or_null<ReshapeOp>(view);
  if (!reshape || !hasStaticShape(reshape) ||
      !hasStaticShape(reshape.getInput()))
    return std::nullopt;
  ArrayRef<int64_t> from = getShape(reshape.getInput()), to = getShape(reshape);
  for (auto [index, size] : llvm::enumerate(from))
    if (size == to[axis] && countElements(from.take_front(index)) ==
                                countElements(to.take_front(axis)))
      return index;
  return std::nullopt;
}

/// slice(view(x)) -> view(slice(x)), where views lead to a concat along the
/// sliced axis. A detector's head joins boxes and scores, and its tail turns
/// the result and takes it apart again.
struct SliceAheadOfView : OpRewritePattern<SliceOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(SliceOp op,
                                PatternRewriter &rewriter) const override {
    Operation *view = op.getInput().getDefiningOp(), *source = view;
    int64_t axis = op.getAxis();
    while (std::optional<int64_t> before = findAxisBeforeView(source, axis)) {
      axis = *before;
      source = source->getOperand(0).getDefiningOp();
    }
    auto concat = dyn_cast_or_null<ConcatOp>(source);
    if (source == view || !concat || concat.getAxis() != axis ||
        !op.getDynamicSizes().empty())
      return rewriter.notifyMatchFailure(op, "no view hides a concat from it");

    rewriter.setInsertionPoint(op);
    GraphBuilder graph(rewriter, op.getLoc());
    Value part = graph.slice(view->getOperand(0),
                             *findAxisBeforeView(view, op.getAxis()),
                             op.getStart(), op.getEnd(), op.getStep());
    auto permute = dyn_cast<PermuteOp>(view);
    Value result = permute ? graph.permute(part, permute.getOrder())
                           : graph.reshape(part, getShape(op));
    for (Value built : {part, result})
      built.getDefiningOp()->setDiscardableAttrs(
          op->getDiscardableAttrDictionary());
    rewriter.replaceOp(op, result);
    return success();
  }
};

struct PlaceTailsPass
    : ReportingPass<impl::PlaceTailsPassBase<PlaceTailsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    func::FuncOp function = getFunctionToQuantize(getOperation());
    bool hasNms = function && !function.getOps<NmsOp>().empty();
    if (!function || (needsNms && !hasNms) || Tail(function).empty())
      return Change::Unchanged;
    RewritePatternSet patterns(&getContext());
    patterns.add<SliceAheadOfView>(&getContext());
    populateSlicedConcatPatterns(patterns);
    FailureOr<Change> change = applyPatterns(function, std::move(patterns));
    if (failed(change))
      return failure();

    Tail tail(function);
    tail.addPreparation();
    bool changed = *change == Change::Changed;
    // The partitioner reports the unmarked ones as the cause of the split.
    // Beside a suppression, a sort may be only what the importer made of a
    // mask.
    for (Operation &op : function.getOps())
      if (tail.contains(&op) && !(hasNms ? isa<NmsOp>(op) : isSelection(&op)))
        changed |= Tail::mark(&op);
    return changedIf(changed);
  }
};

} // namespace

} // namespace mlir::armedge
