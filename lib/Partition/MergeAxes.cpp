#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Partition/Passes.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_MERGEAXESPASS
#include "armedge/Partition/Passes.h.inc"

namespace {

bool exceedsMaxRank(Operation *op, int64_t rank) {
  return rank > getTarget(op).limits.maxRank;
}

bool needsFewerAxes(Operation *op) {
  if (op->getNumResults() != 1 || op->use_empty())
    return false;
  SmallVector<Value> values(op->getOperands());
  values.push_back(op->getResult(0));
  return llvm::any_of(
             values,
             [&](Value value) { return exceedsMaxRank(op, getRank(value)); }) &&
         llvm::all_of(values, [&](Value value) {
           return hasStaticShape(value) &&
                  (isa<LinearOp>(op) || !hasChannelScales(value.getType()));
         });
}

/// Builds in front of `op`, on tensors with fewer axes.
class AxisMerger {
public:
  AxisMerger(Operation *op, PatternRewriter &rewriter)
      : op(op), rewriter(rewriter), graph(rewriter, op->getLoc()) {}

  /// Returns null, with nothing built, if it cannot.
  Value rebuild() {
    return TypeSwitch<Operation *, Value>(op)
        .Case([&](PermuteOp op) { return rebuildPermute(op); })
        .Case([&](TakeOp op) { return rebuildTake(op); })
        .Case([&](LinearOp op) {
          Shape rows{countElements(getShape(op).drop_back()), -1};
          Operation *copy = copyWith(view(op.getInput(), rows));
          return setShape(copy, {rows.front(), getShape(op).back()});
        })
        .Case([&](MatmulOp op) {
          return rebuildAround({getRank(op) - 2, getRank(op) - 1});
        })
        .Case<ArgmaxOp, ConcatOp, CumsumOp, FlipOp, SliceOp, SoftmaxOp, SortOp,
              UpdateSliceOp>([&](auto op) {
          Value result = rebuildAround(op.getAxis());
          if (result)
            result.getDefiningOp<decltype(op)>().setAxis(merged[op.getAxis()]);
          return result;
        })
        .Case<MagnitudeOp, NormalizeOp, ReduceOp>(
            [&](auto op) { return rebuildAlongAxes(op); })
        .Case([&](PadOp op) { return rebuildPad(op); })
        .Case<AliasOp, BinaryOp, CastOp, ClampOp, CloneOp, ExpandOp,
              PointwiseOp, RequantizeOp, UnaryOp, WhereOp>(
            [&](auto) { return rebuildAround({}); })
        .Default([](Operation *) { return nullptr; });
  }

  Value view(Value value, ArrayRef<int64_t> shape) {
    while (auto reshape = value.getDefiningOp<ReshapeOp>()) {
      if (!exceedsMaxRank(op, getRank(value)) ||
          !hasStaticShape(reshape.getInput()))
        break;
      value = reshape.getInput();
    }
    return getShape(value) == shape ? value : graph.reshape(value, shape);
  }

private:
  Operation *copyWith(ValueRange leadingOperands) {
    Operation *copy = rewriter.clone(*op);
    copy->setOperands(0, leadingOperands.size(), leadingOperands);
    return copy;
  }

  static Value setShape(Operation *copy, ArrayRef<int64_t> shape) {
    Value result = copy->getResult(0);
    result.setType(cast<ShapedType>(result.getType()).clone(shape));
    return result;
  }

  /// For an op whose tensors line up from their last axes. Neighbours merge
  /// where the same tensors have size 1, unless one is among `kept`, or only
  /// one among `reduced`.
  Value rebuildAround(ArrayRef<int64_t> kept, ArrayRef<int64_t> reduced = {}) {
    SmallVector<Value> values(op->getOperands());
    values.push_back(op->getResult(0));
    int64_t rank = getRank(values.back());
    SmallVector<Shape> shapes(values.size());
    SmallVector<bool> previous;
    for (int64_t axis : llvm::seq(rank)) {
      auto sizes = llvm::map_to_vector(values, [&](Value value) {
        int64_t own = axis - rank + getRank(value);
        return own < 0 ? 1 : getShape(value)[own];
      });
      auto spans = llvm::map_to_vector(sizes, [](int64_t n) { return n != 1; });
      spans.push_back(spans.front() && llvm::is_contained(reduced, axis));
      bool isKept = llvm::is_contained(kept, axis);
      bool joins = !isKept && !previous.empty() &&
                   (spans == previous || !llvm::is_contained(spans, true));
      bool isDropped = !isKept && !llvm::is_contained(spans, true);
      for (auto [shape, size] : llvm::zip_equal(shapes, sizes))
        if (joins)
          shape.back() *= size;
        else if (!isDropped)
          shape.push_back(size);
      if (!isDropped)
        previous = isKept ? SmallVector<bool>() : spans;
      merged.push_back(isDropped ? -1 : int64_t(shapes.back().size()) - 1);
    }
    if (exceedsMaxRank(op, int64_t(shapes.back().size())))
      return nullptr;
    values.pop_back();
    for (auto [value, shape] : llvm::zip(values, shapes))
      if (isa<TensorType>(value.getType()))
        value = view(value, shape);
    return setShape(copyWith(values), shapes.back());
  }

  template <typename OpT>
  Value rebuildAlongAxes(OpT reduce) {
    // An axis of size 1 would be dropped, and one must be left to reduce.
    auto isLong = [&](int64_t axis) {
      return getShape(reduce->getOperand(0))[axis] != 1;
    };
    ArrayRef<int64_t> given = reduce.getAxes();
    Value result =
        rebuildAround(given.take_front(llvm::none_of(given, isLong)), given);
    if (!result)
      return nullptr;
    Shape axes;
    for (int64_t axis : given)
      if (merged[axis] >= 0 && !llvm::is_contained(axes, merged[axis]))
        axes.push_back(merged[axis]);
    result.getDefiningOp<OpT>().setAxes(axes);
    return result;
  }

  Value rebuildPad(PadOp pad) {
    Shape padded =
        llvm::filter_to_vector<6>(llvm::seq(getRank(pad)), [&](int64_t axis) {
          return pad.getBefore()[axis] != 0 || pad.getAfter()[axis] != 0;
        });
    Value result = rebuildAround(padded);
    if (!result)
      return nullptr;
    Shape before(getRank(result)), after(getRank(result));
    for (int64_t axis : padded) {
      before[merged[axis]] = pad.getBefore()[axis];
      after[merged[axis]] = pad.getAfter()[axis];
    }
    result.getDefiningOp<PadOp>().setBefore(before);
    result.getDefiningOp<PadOp>().setAfter(after);
    return result;
  }

  Value rebuildTake(TakeOp take) {
    ArrayRef<int64_t> given = getShape(take.getInput());
    Shape shape{countElements(given.take_front(take.getAxis())),
                given[take.getAxis()],
                countElements(given.drop_front(take.getAxis() + 1))};
    Value input = view(take.getInput(), shape);
    shape[1] = countElements(getShape(take.getIndices()));
    auto copy =
        cast<TakeOp>(copyWith({input, view(take.getIndices(), shape[1])}));
    copy.setAxis(1);
    return setShape(copy, shape);
  }

  Value rebuildPermute(PermuteOp permute) {
    // The runs of axes that stay together, by their first, in the result's
    // order.
    ArrayRef<int64_t> given = getShape(permute.getInput());
    Shape firsts, sizes;
    int64_t last = -1;
    for (int64_t axis : permute.getOrder()) {
      if (given[axis] == 1)
        continue;
      if (last >= 0 && axis > last &&
          countElements(given.slice(last + 1, axis - last - 1)) == 1) {
        sizes.back() *= given[axis];
      } else {
        firsts.push_back(axis);
        sizes.push_back(given[axis]);
      }
      last = axis;
    }
    Shape order = llvm::map_to_vector<6>(firsts, [&](int64_t first) -> int64_t {
      return llvm::count_if(firsts,
                            [&](int64_t other) { return other < first; });
    });
    Shape shape(applyPermutation(sizes, invertPermutationVector(order)));
    if (order.size() <= 1)
      return permute.getInput();
    if (!exceedsMaxRank(op, int64_t(order.size())))
      return reorder(view(permute.getInput(), shape), order);

    // Only the first run goes to its place. The others are the next op's.
    int64_t lead = order.front();
    Shape around{countElements(ArrayRef(shape).take_front(lead)), shape[lead],
                 countElements(ArrayRef(shape).drop_front(lead + 1))};
    if (lead == 0) {
      lead = order[1];
      around = {shape[0], countElements(ArrayRef(shape).slice(1, lead - 1)),
                shape[lead],
                countElements(ArrayRef(shape).drop_front(lead + 1))};
    }
    int64_t place = int64_t(around.size()) - 3;
    Shape swap = place == 0 ? Shape{1, 0, 2} : Shape{0, 2, 1, 3};
    Value moved = reorder(view(permute.getInput(), around), swap);
    std::rotate(shape.begin() + place, shape.begin() + lead,
                shape.begin() + lead + 1);
    for (int64_t &axis : order)
      axis = axis == lead ? place : axis + (axis >= place && axis < lead);
    return reorder(view(moved, shape), order);
  }

  Value reorder(Value input, ArrayRef<int64_t> order) {
    auto copy = cast<PermuteOp>(copyWith(input));
    copy.setOrder(order);
    return setShape(copy, applyPermutation(getShape(input), order));
  }

  Operation *op;
  PatternRewriter &rewriter;
  GraphBuilder graph;
  /// The axis that each has become, or -1 if it had size 1 and was dropped.
  Shape merged;
};

struct MergeAxesOfOp : RewritePattern {
  explicit MergeAxesOfOp(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/1, context) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (!needsFewerAxes(op))
      return rewriter.notifyMatchFailure(op, "its rank is fine");
    rewriter.setInsertionPoint(op);
    AxisMerger merger(op, rewriter);
    Value result = nullptr;
    if (auto reshape = dyn_cast<ReshapeOp>(op)) {
      auto source = reshape.getInput().getDefiningOp<ReshapeOp>();
      if (source && exceedsMaxRank(op, getRank(source)) &&
          hasStaticShape(source.getInput()))
        result = source;
    } else {
      result = merger.rebuild();
    }
    if (!result)
      return rewriter.notifyMatchFailure(op, "its axes cannot merge");
    rewriter.replaceOp(op, merger.view(result, getShape(op->getResult(0))));
    return success();
  }
};

struct MergeAxesPass : ReportingPass<impl::MergeAxesPassBase<MergeAxesPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return rewriteWith<MergeAxesOfOp>(getOperation());
  }
};

} // namespace

} // namespace mlir::armedge
