#include "Utils/PlainLayers.h"
#include "Utils/ViewAxes.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"
#include "armedge/Kernels/Movement.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_COMPUTENEEDEDROWSPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// The positions from `first` up to `end` on any one axis.
struct RowSpan {
  int64_t getCount() const { return end - first; }

  int64_t axis, first, end;
};

/// For each operand of an op, the rows that it reads, or nothing for all.
using OperandRows = SmallVector<std::optional<RowSpan>, 3>;

std::optional<RowSpan> getSlicedRows(Operation *op) {
  auto slice = dyn_cast<SliceOp>(op);
  if (!slice || !slice.getDynamicSizes().empty())
    return std::nullopt;
  auto [first, count, step] = slice.getRange();
  if (count > 1 && step != 1)
    return std::nullopt;
  return RowSpan{slice.getAxis(), first, first + count};
}

/// What `rows` of the result take from operands that broadcast to it.
OperandRows findBroadcastRows(Operation *op, RowSpan rows) {
  OperandRows needs;
  for (Value operand : op->getOperands()) {
    int64_t axis = rows.axis + getRank(operand) - getRank(op->getResult(0));
    needs.emplace_back();
    if (axis >= 0 && getShape(operand)[axis] > 1)
      needs.back() = {axis, rows.first, rows.end};
  }
  return needs;
}

/// The input that the windows of `rows` cover, which may reach into padding.
RowSpan getWindowRows(ConvOp conv, RowSpan rows) {
  int64_t index = rows.axis - 2, stride = conv.getStride()[index];
  int64_t first = rows.first * stride - conv.getPadBefore()[index];
  int64_t extent =
      (getShape(conv.getWeight())[rows.axis] - 1) * conv.getDilation()[index] +
      1;
  return {rows.axis, first, first + (rows.getCount() - 1) * stride + extent};
}

std::optional<OperandRows> findLayerRows(WeightedOpInterface layer,
                                         RowSpan rows) {
  if (rows.axis == layer.getChannelAxis() || layer.getTransposed())
    return std::nullopt;
  if (auto conv = dyn_cast<ConvOp>(*layer); conv && rows.axis > 1) {
    rows = getWindowRows(conv, rows);
    rows.first = std::max<int64_t>(rows.first, 0);
    rows.end = std::min(rows.end, getShape(conv.getInput())[rows.axis]);
    if (rows.getCount() <= 0)
      return std::nullopt;
  }
  OperandRows needs(layer->getNumOperands());
  needs.front() = rows;
  return needs;
}

/// Nothing if `op` cannot compute `rows` alone.
std::optional<OperandRows> findOperandRows(Operation *op, RowSpan rows) {
  using Result = std::optional<OperandRows>;
  auto unlessAlong = [&](ArrayRef<int64_t> axes) {
    return llvm::is_contained(axes, rows.axis) ? Result()
                                               : findBroadcastRows(op, rows);
  };
  Value result = op->getResult(0);
  return llvm::TypeSwitch<Operation *, Result>(op)
      .Case<BinaryOp, ClampOp, PointwiseOp, UnaryOp, WhereOp>(
          [&](auto) { return findBroadcastRows(op, rows); })
      .Case<MagnitudeOp, NormalizeOp, ReduceOp>(
          [&](auto reduction) { return unlessAlong(reduction.getAxes()); })
      .Case([&](SoftmaxOp softmax) { return unlessAlong(softmax.getAxis()); })
      .Case<ConvOp, LinearOp>(
          [&](auto layer) { return findLayerRows(layer, rows); })
      .Case([&](MatmulOp) {
        OperandRows needs = findBroadcastRows(op, rows);
        if (int64_t fromEnd = getRank(result) - rows.axis; fromEnd <= 2)
          needs[fromEnd - 1].reset();
        return needs;
      })
      .Case<PermuteOp, ReshapeOp>([&](auto view) -> Result {
        int64_t size = getShape(result)[rows.axis];
        std::optional<int64_t> axis = findAxisBeforeView(op, rows.axis, size);
        if (!axis)
          return std::nullopt;
        int64_t run = getShape(view.getInput())[*axis] / size;
        return OperandRows{RowSpan{*axis, rows.first * run, rows.end * run}};
      })
      .Default(std::nullopt);
}

/// Whether `op` gains more from computing only `rows` than a slice may cost. A
/// view or an elementwise op is often free, and only follows its producers.
bool paysForSlice(Operation *op, RowSpan rows) {
  ArrayRef<int64_t> shape = getShape(op->getResult(0));
  int64_t size = shape[rows.axis];
  if (2 * rows.getCount() > size)
    return false;
  CostModel costs = CostModel::of(getTarget(op));
  int64_t perRow = countElements(shape) / size;
  double saved = 0;
  if (auto layer = dyn_cast<WeightedOpInterface>(op)) {
    ConvolutionSize whole = getLayerSize(layer), part = whole;
    part.pixels = whole.pixels / size * rows.getCount();
    saved = costs.estimateConvolution(whole) - costs.estimateConvolution(part);
  } else if (isa<MagnitudeOp, MatmulOp, NormalizeOp, ReduceOp, SoftmaxOp>(op)) {
    saved = costs.estimateCopy(perRow * (size - rows.getCount()));
  }
  int64_t read = countElements(getShape(op->getOperand(0)));
  return saved > costs.estimatePass(read * rows.getCount() / size);
}

class RowNarrower {
public:
  bool run(Block &body) {
    auto ops = llvm::to_vector(llvm::make_pointer_range(body));
    for (Operation *op : llvm::reverse(ops))
      plan(op);
    for (Operation *op : ops)
      narrow(op);
    for (Operation *slice : cuts)
      slice->replaceAllUsesWith(slice->getOperands());
    return !narrowed.empty();
  }

private:
  /// A slice has one too, with nothing left to do once it reads just its rows.
  struct Plan {
    RowSpan rows;
    OperandRows operands;
  };

  /// The rows that hold all which the users of `value` need, if not all do.
  std::optional<RowSpan> findNeededRows(Value value) const {
    std::optional<RowSpan> hull;
    for (OpOperand &use : value.getUses()) {
      auto found = plans.find(use.getOwner());
      if (found == plans.end())
        return std::nullopt;
      std::optional<RowSpan> rows =
          found->second.operands[use.getOperandNumber()];
      if (!rows || (hull && hull->axis != rows->axis))
        return std::nullopt;
      hull = {rows->axis, std::min(rows->first, hull.value_or(*rows).first),
              std::max(rows->end, hull.value_or(*rows).end)};
    }
    if (hull && hull->getCount() == getShape(value)[hull->axis])
      return std::nullopt;
    return hull;
  }

  void plan(Operation *op) {
    if (op->getNumResults() != 1 || op->hasAttr(kKeepFloatMark) ||
        !isFloatTensor(op->getResult(0).getType()))
      return;
    if (std::optional<RowSpan> sliced = getSlicedRows(op))
      plans[op] = {*sliced, {sliced}};
    else if (std::optional<RowSpan> rows = findNeededRows(op->getResult(0)))
      if (std::optional<OperandRows> operands = findOperandRows(op, *rows))
        plans[op] = {*rows, *operands};
  }

  /// `rows` count from where `value` began before it was narrowed.
  Value takeRows(Value value, RowSpan rows, Operation *user) {
    int64_t first = rows.first - narrowed.lookup(value);
    if (rows.getCount() == getShape(value)[rows.axis])
      return value;
    if (HostTensor stored = getStoredTensor(value))
      return storeLike(sliceAxis(stored, rows.axis, first, rows.getCount()),
                       value, user);
    OpBuilder builder(user);
    return GraphBuilder(builder, user->getLoc())
        .slice(value, rows.axis, first, first + rows.getCount());
  }

  static void trimPadding(ConvOp conv, RowSpan rows, RowSpan read) {
    RowSpan covered = getWindowRows(conv, rows);
    Shape before(conv.getPadBefore()), after(conv.getPadAfter());
    before[rows.axis - 2] = read.first - covered.first;
    after[rows.axis - 2] = covered.end - read.end;
    conv.setPadBefore(before);
    conv.setPadAfter(after);
  }

  /// Once an op is narrowed, all its users must follow.
  void narrow(Operation *op) {
    auto found = plans.find(op);
    if (found == plans.end())
      return;
    const auto &[rows, operands] = found->second;
    bool mustFollow = llvm::any_of(op->getOperands(), [&](Value operand) {
      return narrowed.contains(operand);
    });
    if (!mustFollow && (isa<SliceOp>(op) || !paysForSlice(op, rows)))
      return;
    for (auto [operand, read] : llvm::zip_equal(op->getOpOperands(), operands))
      if (read)
        operand.set(takeRows(operand.get(), *read, op));
    if (isa<SliceOp>(op))
      return cuts.push_back(op);
    if (auto conv = dyn_cast<ConvOp>(op); conv && rows.axis > 1)
      trimPadding(conv, rows, *operands.front());
    setSize(op->getResult(0), rows.axis, rows.getCount());
    narrowed[op->getResult(0)] = rows.first;
  }

  DenseMap<Operation *, Plan> plans;
  /// The first row that each narrowed value still holds.
  DenseMap<Value, int64_t> narrowed;
  /// The slices whose work is done.
  SmallVector<Operation *> cuts;
};

struct ComputeNeededRowsPass
    : ReportingPass<impl::ComputeNeededRowsPassBase<ComputeNeededRowsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return rewriteFloatGraphs(
        getOperation(), [](Block &body) { return RowNarrower().run(body); });
  }
};

} // namespace

} // namespace mlir::armedge
