#include "Utils/ViewAxes.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"
#include "armedge/Target/CostModel.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_SPLITLAYERSPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// An axis of a value, whose outermost factor is the one that a slice cuts.
struct CutAxis {
  Value value;
  int64_t axis;
};

/// The same axis before a reshape or permute, if it has `parts` there too.
std::optional<CutAxis> findBeforeView(CutAxis cut, int64_t parts) {
  Operation *view = cut.value.getDefiningOp();
  if (std::optional<int64_t> axis = findAxisBeforeView(view, cut.axis, parts))
    return CutAxis{view->getOperand(0), *axis};
  return std::nullopt;
}

bool isSplittable(CutAxis cut) {
  auto op = cut.value.getDefiningOp<WeightedOpInterface>();
  if (!op || cut.axis != op.getChannelAxis() || op.getTransposed() ||
      op.getGroups() != 1)
    return false;
  // A weight that the steps of a loop share would be split for each of them.
  return op.getWeight().hasOneUse() &&
         llvm::all_of(op->getOperandTypes(), isFloatTensor) &&
         llvm::all_of(op->getOperands().drop_front(), isStored);
}

/// Whether a value is only cut into a few runs of an op's `channels`, which
/// on their own would leave little more of the NPU idle.
bool isOnlyCutIntoRuns(CutAxis cut, int64_t channels) {
  static constexpr int64_t kMaxParts = 8;
  int64_t blocks = 0, parts = 0;
  int64_t channelsPerIndex = channels / getShape(cut.value)[cut.axis];
  for (Operation *user : cut.value.getUsers()) {
    auto slice = dyn_cast<SliceOp>(user);
    if (++parts > kMaxParts || !slice || slice.getAxis() != cut.axis ||
        slice.getStep() != 1 || !slice.getDynamicSizes().empty() ||
        slice.getRange().count == 0)
      return false;
    blocks += llvm::divideCeil(slice.getRange().count * channelsPerIndex,
                               kConvChannelBlock);
  }
  return blocks <= llvm::divideCeilSigned(channels, kConvChannelBlock) + 1;
}

/// The part of a weight or bias that gives the output channels `range`.
Value sliceOutputs(Value stored, SliceRange range, GraphBuilder &graph) {
  HostTensor whole = getStoredTensor(stored);
  Shape shape(whole.getShape()), strides = getContiguousStrides(shape);
  shape.front() = range.count;
  return graph.constant(whole.strided(shape, strides, range.first * strides[0]),
                        stored.getDefiningOp<ParameterOp>().getName() + "." +
                            Twine(range.first));
}

struct SplitAtSlice : OpRewritePattern<SliceOp> {
  using Base::Base;

  LogicalResult matchAndRewrite(SliceOp op,
                                PatternRewriter &rewriter) const override {
    if (!hasStaticShape(op.getInput()) ||
        countElements(getShape(op.getInput())) == 0)
      return rewriter.notifyMatchFailure(op, "its size is unknown or 0");
    // The path crosses no activation, which is fused already. The parts would
    // only keep the input alive for longer.
    SmallVector<CutAxis> path{{op.getInput(), op.getAxis()}};
    int64_t parts = getShape(op.getInput())[op.getAxis()];
    while (std::optional<CutAxis> before = findBeforeView(path.back(), parts)) {
      if (!before->value.hasOneUse())
        return rewriter.notifyMatchFailure(op, "the whole is needed");
      path.push_back(*before);
    }
    if (!isSplittable(path.back()))
      return rewriter.notifyMatchFailure(op, "it cuts no weight's channels");
    int64_t channels = getShape(path.back().value)[path.back().axis];
    if (!isOnlyCutIntoRuns(path.front(), channels))
      return rewriter.notifyMatchFailure(op, "the whole is cheaper");

    rewriter.setInsertionPoint(op);
    SliceRange range = op.getRange();
    Value part;
    for (auto [value, axis] : llvm::reverse(path)) {
      Operation *whole = value.getDefiningOp();
      GraphBuilder graph(rewriter, whole->getLoc());
      Shape shape(getShape(value));
      int64_t inner = shape[axis] / parts;
      shape[axis] = range.count * inner;
      SmallVector<Value> operands(whole->getOperands());
      if (part)
        operands.front() = part;
      else
        for (Value &stored : llvm::drop_begin(operands))
          stored = sliceOutputs(stored, {range.first * inner, shape[axis], 1},
                                graph);
      if (isa<ReshapeOp>(whole)) {
        part = graph.reshape(part, shape);
        part.getDefiningOp()->setDiscardableAttrs(
            whole->getDiscardableAttrDictionary());
      } else {
        Type type = cast<RankedTensorType>(value.getType()).clone(shape);
        part = clone(rewriter, whole, type, operands)->getResult(0);
      }
    }
    rewriter.replaceOp(op, part);
    return success();
  }
};

struct SplitLayersPass
    : ReportingPass<impl::SplitLayersPassBase<SplitLayersPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return rewriteWith<SplitAtSlice>(getOperation());
  }
};

} // namespace

} // namespace mlir::armedge
