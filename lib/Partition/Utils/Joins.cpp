#include "armedge/Partition/Joins.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Pass/ReportingPass.h"
#include "armedge/Quantization/Assignment.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::armedge {

namespace {

/// The positions from `start` up to `end` along an axis.
struct AxisSpan {
  int64_t size() const { return end - start; }
  AxisSpan movedBy(int64_t amount) const {
    return {axis, start + amount, end + amount};
  }
  AxisSpan within(int64_t low, int64_t high) const {
    return {axis, std::max(start, low), std::min(end, high)};
  }

  int64_t axis, start, end;
};

/// The least span that holds all that a slice or an update touches.
template <typename OpT>
AxisSpan getCoveredSpan(OpT op) {
  auto [first, count, step] = op.getRange();
  return {int64_t(op.getAxis()), first, first + (count - 1) * step + 1};
}

bool hasOnlyStaticTensors(Operation *op) {
  auto isStatic = [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && tensor.hasStaticShape() && tensor.getNumElements() > 0;
  };
  // Other ops than arithmetic take numbers only as sizes.
  return llvm::all_of(op->getOperandTypes(),
                      [&](Type type) {
                        return isStatic(type) ||
                               (isa<BinaryOp>(op) && !isa<TensorType>(type));
                      }) &&
         llvm::all_of(op->getResultTypes(), isStatic);
}

/// The axis of a reshape's operand that becomes `axis`.
std::optional<int64_t> findAxisBeforeReshape(ReshapeOp op, int64_t axis) {
  ArrayRef<int64_t> from = getShape(op.getInput()), to = getShape(op);
  for (auto [index, size] : llvm::enumerate(from))
    if (size == to[axis] && countElements(from.take_front(index)) ==
                                countElements(to.take_front(axis)))
      return index;
  return std::nullopt;
}

class JoinSlicer {
public:
  explicit JoinSlicer(func::FuncOp function)
      : builder(function.getContext()), constants(findConstantOps(function)) {}

  bool rewrite(SliceOp op) {
    if (!hasOnlyStaticTensors(op) || !isFloatTensor(op.getType()))
      return false;
    slice = op;
    builder.setInsertionPoint(op);
    AxisSpan span = getCoveredSpan(op);
    Value part = cutJoin(op.getInput(), span);
    if (!part)
      return false;
    if (op.getStep() > 1)
      part = buildSlice(part, span.movedBy(-span.start), op.getStep());
    op.replaceAllUsesWith(part);
    return true;
  }

private:
  static Value inherit(Value built, Operation *original) {
    built.getDefiningOp()->setDiscardableAttrs(
        original->getDiscardableAttrDictionary());
    return built;
  }

  Value buildSlice(Value value, AxisSpan span, int64_t step = 1) {
    return inherit(GraphBuilder(builder, slice.getLoc())
                       .slice(value, span.axis, span.start, span.end, step),
                   slice);
  }

  /// A copy of `op` that gives only `span` of its result.
  Value rebuild(Operation *op, ValueRange operands, AxisSpan span) {
    auto type = cast<RankedTensorType>(op->getResult(0).getType());
    Shape shape(type.getShape());
    shape[span.axis] = span.size();
    if (isa<ReshapeOp>(op))
      return inherit(
          GraphBuilder(builder, op->getLoc()).reshape(operands[0], shape), op);
    Operation *copy = builder.clone(*op);
    copy->setOperands(operands);
    copy->getResult(0).setType(type.clone(shape));
    return copy->getResult(0);
  }

  Value cut(Value value, AxisSpan span) {
    if (span.size() == getShape(value)[span.axis])
      return value;
    Value part = cutJoin(value, span);
    return part ? part : buildSlice(value, span);
  }

  /// `span` of `value`. Null if no join along its axis leads to `value`.
  Value cutJoin(Value value, AxisSpan span) {
    // An unrolled loop may update one tensor thousands of times.
    static constexpr int kMaxDepth = 64;
    Operation *op = value.getDefiningOp();
    if (!op || depth == kMaxDepth || !hasOnlyStaticTensors(op) ||
        span.size() == getShape(value)[span.axis])
      return nullptr;
    std::tuple key(value, span.axis, span.start, span.end);
    if (auto known = parts.find(key); known != parts.end())
      return known->second;
    ++depth;
    Value part =
        TypeSwitch<Operation *, Value>(op)
            .Case<PermuteOp, ReshapeOp, SliceOp, ConcatOp, UpdateSliceOp,
                  BinaryOp>([&](auto op) { return cutResult(op, span); })
            .Case<ClampOp, UnaryOp>(
                [&](Operation *op) { return cutOperands(op, span); })
            .Default(Value());
    --depth;
    return parts[key] = part;
  }

  /// For an op that treats each position along the axis alone.
  Value cutOperands(Operation *op, AxisSpan span) {
    if (llvm::none_of(op->getOperands(),
                      [&](Value operand) { return cutJoin(operand, span); }))
      return nullptr;
    auto operands = llvm::map_to_vector(
        op->getOperands(), [&](Value operand) { return cut(operand, span); });
    return rebuild(op, operands, span);
  }

  Value cutView(Operation *view, int64_t axisBefore, AxisSpan span) {
    Value part =
        cutJoin(view->getOperand(0), {axisBefore, span.start, span.end});
    return part ? rebuild(view, part, span) : nullptr;
  }

  Value cutResult(PermuteOp op, AxisSpan span) {
    return cutView(op, op.getOrder()[span.axis], span);
  }

  Value cutResult(ReshapeOp op, AxisSpan span) {
    std::optional<int64_t> axis = findAxisBeforeReshape(op, span.axis);
    return axis ? cutView(op, *axis, span) : nullptr;
  }

  Value cutResult(SliceOp op, AxisSpan span) {
    if (op.getAxis() != span.axis)
      return cutOperands(op, span);
    return op.getStep() == 1
               ? cutJoin(op.getInput(), span.movedBy(op.getRange().first))
               : nullptr;
  }

  /// Arithmetic with a constant, such as one that scales only the boxes.
  Value cutResult(BinaryOp op, AxisSpan span) {
    SmallVector<Value> operands(op->getOperands());
    bool isLeftConstant = constants.contains(operands[0].getDefiningOp());
    Value &constant = operands[isLeftConstant ? 0 : 1];
    Value &joined = operands[isLeftConstant ? 1 : 0];
    if (!constants.contains(constant.getDefiningOp()) ||
        joined.getType() != op.getType())
      return nullptr;
    joined = cutJoin(joined, span);
    if (!joined)
      return nullptr;
    int64_t rank = isa<TensorType>(constant.getType()) ? getRank(constant) : 0;
    int64_t axis = span.axis - (getRank(op) - rank);
    if (axis >= 0 && getShape(constant)[axis] > 1)
      constant = buildSlice(constant, {axis, span.start, span.end});
    return rebuild(op, operands, span);
  }

  Value join(Operation *op, ValueRange pieces, int64_t axis) {
    if (pieces.size() == 1)
      return pieces.front();
    return inherit(GraphBuilder(builder, op->getLoc()).concat(pieces, axis),
                   op);
  }

  Value cutResult(ConcatOp op, AxisSpan span) {
    if (op.getAxis() != span.axis)
      return cutOperands(op, span);
    SmallVector<Value> pieces;
    for (Value operand : op.getInputs()) {
      int64_t size = getShape(operand)[span.axis];
      if (AxisSpan own = span.within(0, size); own.size() > 0)
        pieces.push_back(cut(operand, own));
      span = span.movedBy(-size);
    }
    return join(op, pieces, span.axis);
  }

  Value cutResult(UpdateSliceOp op, AxisSpan span) {
    if (op.getAxis() != span.axis)
      return cutOperands(op, span);
    AxisSpan written = getCoveredSpan(op);
    AxisSpan common = span.within(written.start, written.end);
    if (common.size() <= 0)
      return cut(op.getInput(), span);
    if (op.getStep() > 1)
      return nullptr;
    SmallVector<Value> pieces;
    if (span.start < common.start)
      pieces.push_back(cut(op.getInput(), span.within(0, common.start)));
    pieces.push_back(cut(op.getValues(), common.movedBy(-written.start)));
    if (common.end < span.end)
      pieces.push_back(cut(op.getInput(), span.within(common.end, span.end)));
    return join(op, pieces, span.axis);
  }

  OpBuilder builder;
  DenseSet<Operation *> constants;
  /// The one that is being replaced.
  SliceOp slice;
  int depth = 0;
  /// Slices come in order, so that later ones can use the parts of earlier.
  DenseMap<std::tuple<Value, int64_t, int64_t, int64_t>, Value> parts;
};

} // namespace

bool sliceAheadOfJoins(func::FuncOp function) {
  JoinSlicer slicer(function);
  bool changed = false;
  for (SliceOp op : llvm::to_vector(function.getOps<SliceOp>()))
    changed |= slicer.rewrite(op);
  if (changed)
    eraseDeadOps(function);
  return changed;
}

} // namespace mlir::armedge
