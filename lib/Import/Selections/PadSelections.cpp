#include "Selections/PadSelections.h"
#include "Core/Recipes.h"
#include "Layers/Suppression.h"
#include "Selections/Padded.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/StoredTensor.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include <cmath>

namespace mlir::armedge {

static constexpr StringLiteral kFormToWrite =
    "; what nms keeps has no fixed size, so give it one first, as in `keep = "
    "nms(boxes, scores, iou)[:K]` and `F.pad(boxes[keep], (0, 0, 0, K - "
    "keep.shape[0]))`";

static SmallVector<Value> listTensorsOfPick(Operation *op) {
  return llvm::filter_to_vector(op->getOperands(), [](Value operand) {
    return isa<TensorType>(operand.getType());
  });
}

/// An operator that picks by a mask cannot be built by itself, and so is
/// opaque. The mask is the last of its tensors.
static bool picksByMask(Operation *op) {
  auto opaque = dyn_cast<OpaqueOp>(op);
  SmallVector<Value> tensors = listTensorsOfPick(op);
  if (!opaque || tensors.empty() || op->getNumResults() == 0 ||
      !getElementTypeOrSelf(tensors.back()).isInteger(1))
    return false;
  StringRef name = opaque.getTarget().rsplit('.').first;
  if (name == "aten.index" || name == "aten.masked_select")
    return tensors.size() == 2;
  return tensors.size() == 1 &&
         llvm::is_contained(
             {"aten.nonzero", "aten.nonzero_numpy", "aten.where"}, name);
}

/// How many of the first rows of `value` the model reads, at the most.
static int64_t countRowsRead(Value value, int depth = 0) {
  static constexpr int kMaxDepth = 8;
  auto getCap = [](Operation *user) {
    auto binary = dyn_cast<BinaryOp>(user);
    for (Value operand : user->getOperands())
      if (binary && binary.getKind() == BinaryKind::min && isLiteral(operand))
        return int64_t(std::clamp(*getStoredScalar(operand), 0.0, 0x1p31));
    return INT64_MAX;
  };
  int64_t most = 0;
  for (OpOperand &use : value.getUses()) {
    Operation *user = use.getOwner();
    auto slice = dyn_cast<SliceOp>(user);
    auto take = dyn_cast<TakeOp>(user);
    auto concat = dyn_cast<ConcatOp>(user);
    bool isFirst = use.getOperandNumber() == 0;
    bool keepsRows = isa<AliasOp, CastOp, CloneOp, ToCopyOp>(user) ||
                     (take && !isFirst && take.getAxis() == 0) ||
                     (concat && (isFirst || concat.getAxis() != 0));
    if (auto size = dyn_cast<SymSizeOp>(user);
        size && size.getKind() == SizeKind::size)
      for (Operation *reader : user->getUsers())
        most = std::max(most, getCap(reader));
    else if (slice && slice.getAxis() == 0 && slice.getStart() >= 0 &&
             slice.getEnd() >= 0 && slice.getDynamicSizes().empty())
      most = std::max(most, slice.getEnd());
    else if (keepsRows && depth < kMaxDepth)
      most = std::max(most, countRowsRead(user->getResult(0), depth + 1));
    else
      return INT64_MAX;
  }
  return most;
}

/// The axis of the result that stands for `axis` of `operand`, if `op` treats
/// each position along it alone.
static std::optional<int64_t> followRows(Operation *op, Value operand,
                                         int64_t axis) {
  using Axis = std::optional<int64_t>;
  int64_t fromEnd = axis + getRank(op->getResult(0)) - getRank(operand);
  auto onlyIf = [&](bool isAlone) { return isAlone ? Axis(fromEnd) : Axis(); };
  return TypeSwitch<Operation *, Axis>(op)
      .Case<AliasOp, CastOp, ClampOp, CloneOp, CopyOp, ToCopyOp, UnaryOp,
            WhereOp>([&](auto) { return fromEnd; })
      .Case([&](BinaryOp binary) {
        // The padding could divide an integer by zero.
        using enum BinaryKind;
        return onlyIf(
            operand != binary.getRhs() || holdsReals(binary.getType()) ||
            !llvm::is_contained({div, floor_div, trunc_div, remainder, fmod},
                                binary.getKind()));
      })
      .Case<ArgmaxOp, ConcatOp, CumsumOp, FlipOp, SliceOp, SoftmaxOp, SortOp,
            UpdateSliceOp>(
          [&](auto along) { return onlyIf(along.getAxis() != axis); })
      .Case([&](ReduceOp reduce) {
        return onlyIf(!llvm::is_contained(reduce.getAxes(), axis));
      })
      .Case([&](PadOp pad) {
        return onlyIf(pad.getBefore()[axis] + pad.getAfter()[axis] == 0);
      })
      .Case([&](PermuteOp permute) {
        return llvm::find(permute.getOrder(), axis) -
               permute.getOrder().begin();
      })
      .Case([&](TakeOp take) {
        return axis < take.getAxis() ? axis : onlyIf(axis > take.getAxis());
      })
      .Default(std::nullopt);
}

namespace {
/// Builds the padded form of each op ahead of it, and changes nothing else
/// until all have one.
class SelectionPadder {
public:
  explicit SelectionPadder(Block &body)
      : body(body), drafter(body.getParentOp()->getContext()),
        node(drafter, body.getParentOp()->getLoc()) {}

  void run();

private:
  SmallVector<Operation *> findDependentOps();
  void visit(Operation *op);
  void visitScalar(Operation *op);
  void visitRowWise(Operation *op);
  void visitMask(OpaqueOp op);
  void visitNms(NmsOp op);
  void visitReshape(ReshapeOp op);
  void visitSized(Operation *op);
  void visitSlice(SliceOp op);
  void visitUpdate(UpdateSliceOp op);
  void visitConcat(ConcatOp op);
  void visitPad(PadOp op);
  void visitRanking(Operation *op);
  template <typename OpT>
  void visitIndexing(OpT op);
  template <typename OpT>
  std::pair<BoundedCount, BoundedCount> getBounds(OpT op);
  void commit();
  void blame(Operation *op, const Twine &reason);

  BoundedCount getCount(Value scalar);
  PaddedTensor getAlong(Value value, int64_t axis);
  bool isPaddedAlong(Value value, ArrayRef<int64_t> axes) const {
    auto found = padded.find(value);
    return found != padded.end() &&
           llvm::is_contained(axes, found->second.axis);
  }
  int64_t getDynamicAxis(Value value);
  Value rebuild(Operation *op, IRMapping &operands);
  void define(Value value, Value tensor, int64_t axis, BoundedCount length);

  Block &body;
  OpBuilder drafter;
  NodeBuilder node;
  DenseMap<Value, BoundedCount> counts;
  DenseMap<Value, PaddedTensor> padded;
  /// The new form of each result that has a fixed size again.
  SmallVector<std::pair<Value, Value>> fixed;
};
} // namespace

BoundedCount SelectionPadder::getCount(Value scalar) {
  if (auto found = counts.find(scalar); found != counts.end())
    return found->second;
  Operation *op = scalar.getDefiningOp();
  bool isInteger = op && scalar.getType().isInteger(64);
  if (isInteger && isLiteral(scalar))
    return BoundedCount::exactly(
        getStoredTensor(scalar).values<int64_t>().front());
  if (node.require(isInteger && isa<BinaryOp, SymSizeOp>(op),
                   "it computes with a number that is no size"))
    visitScalar(op);
  return counts.lookup(scalar);
}

/// A static tensor has a known length along any axis.
PaddedTensor SelectionPadder::getAlong(Value value, int64_t axis) {
  // Even the empty border of a pad has a dynamic size.
  if (auto full = value.getDefiningOp<FullOp>();
      full && !hasStaticShape(value) && !padded.contains(value))
    visitSized(full);
  if (isPaddedAlong(value, axis))
    return padded.at(value);
  if (node.require(hasStaticShape(value) && axis < getRank(value),
                   "another of its sizes is dynamic"))
    return {value, axis, BoundedCount::exactly(getShape(value)[axis])};
  Shape ones(std::max(getRank(value), axis + 1), 1);
  return {node.full(node.getSizes(ones), 0, getElementTypeOrSelf(value)), axis,
          BoundedCount::exactly(1)};
}

int64_t SelectionPadder::getDynamicAxis(Value value) {
  ArrayRef<int64_t> shape = getShape(value);
  if (!node.require(llvm::count(shape, ShapedType::kDynamic) == 1,
                    "another of its sizes is dynamic"))
    return 0;
  return llvm::find(shape, ShapedType::kDynamic) - shape.begin();
}

Value SelectionPadder::rebuild(Operation *op, IRMapping &operands) {
  if (node.isRefused())
    return op->getResult(0);
  Operation *copy = drafter.clone(*op, operands);
  node.require(succeeded(updateResultShape(cast<InferShapeInterface>(copy))) &&
                   hasStaticShape(copy->getResult(0)),
               "another of its sizes is dynamic");
  return copy->getResult(0);
}

/// The export knows more of a length than its bounds tell, as of `n + (K - n)`.
void SelectionPadder::define(Value value, Value tensor, int64_t axis,
                             BoundedCount length) {
  if (node.isRefused())
    return;
  if (hasStaticShape(value))
    length = BoundedCount::exactly(getShape(value)[axis]);
  PaddedTensor result = PaddedTensor::of(node, tensor, axis, length);
  if (!hasStaticShape(value))
    padded[value] = result;
  else if (node.require(result.tensor.getType() == value.getType(),
                        "its sizes do not fit"))
    fixed.emplace_back(value, result.tensor);
}

void SelectionPadder::visitScalar(Operation *op) {
  BoundedCount count;
  if (auto binary = dyn_cast<BinaryOp>(op)) {
    count = getCount(binary.getLhs());
    count = count.apply(node, binary.getKind(), getCount(binary.getRhs()));
  } else if (auto size = dyn_cast<SymSizeOp>(op);
             node.require(size && size.getKind() != SizeKind::stride,
                          "armedge cannot bound its result")) {
    count = BoundedCount::exactly(1);
    for (auto [axis, length] : llvm::enumerate(getShape(size.getInput())))
      if (size.getKind() == SizeKind::numel || axis == size.getAxis())
        count = (ShapedType::isDynamic(length)
                     ? getAlong(size.getInput(), axis).length
                     : BoundedCount::exactly(length))
                    .apply(node, BinaryKind::mul, count);
  }
  node.require(op->getResult(0).getType().isInteger(64),
               "it computes with a number that is no size");
  counts[op->getResult(0)] = count;
}

void SelectionPadder::visitRowWise(Operation *op) {
  if (!node.require(isa<InferShapeInterface>(op), "it needs a fixed size"))
    return;
  // The padded operands are equally long, so the closest bound holds for all.
  std::optional<int64_t> axis;
  BoundedCount length = BoundedCount::exactly(INT32_MAX);
  for (Value operand : op->getOperands())
    if (auto found = padded.find(operand); found != padded.end()) {
      auto own = followRows(op, operand, found->second.axis);
      node.require(own && axis.value_or(*own) == *own, "it needs a fixed size");
      axis = own;
      if (found->second.length.high < length.high)
        length = found->second.length;
    }
  IRMapping operands;
  for (Value operand : op->getOperands()) {
    if (auto found = padded.find(operand); found != padded.end())
      operands.map(operand, found->second.read(node, {}, length.high));
    else if (counts.contains(operand) &&
             node.require(isa<BinaryOp, WhereOp>(op), "it needs a fixed size"))
      operands.map(operand, counts.at(operand).get(node));
  }
  Value result = rebuild(op, operands);
  if (axis)
    define(op->getResult(0), result, *axis, length);
  else
    fixed.emplace_back(op->getResult(0), result);
}

/// A stable sort brings the positions of what is true to the front.
void SelectionPadder::visitMask(OpaqueOp op) {
  SmallVector<Value> tensors = listTensorsOfPick(op);
  Value mask = tensors.back(), result = op.getResult(0);
  if (!node.requireRank(mask, 1))
    return;
  mask = getAlong(mask, 0).fill(node, 0);
  Value flat = flatten(node, mask);
  Value positions = node.create<SortOp>(drafter.getI64Type(), flat, int64_t(0),
                                        /*descending=*/true, /*indices=*/true);
  auto length = BoundedCount::ofTrue(node, take(node, flat, positions, 0));
  Shape shape(getShape(mask));
  if (tensors.size() == 2) {
    Value input = tensors.front();
    int64_t axis = getDynamicAxis(result);
    if (!node.require(getRank(result) + getRank(mask) == getRank(input) + 1 &&
                          axis < getRank(result) &&
                          succeeded(verifyCompatibleShape(
                              getShape(input).slice(axis, shape.size()),
                              getShape(tensors.back()))),
                      "its mask must have the shape of what it picks from"))
      return;
    input = getAlong(input, axis).read(node, {}, shape.front());
    input = replaceAxes(node, input, axis, getRank(mask),
                        getConstantSize(node, length.high));
    return define(result, take(node, input, positions, axis), axis, length);
  }
  SmallVector<Value> parts;
  for (auto [size, stride] : llvm::zip(shape, getContiguousStrides(shape))) {
    Value part = positions;
    if (stride > 1)
      part = node.binary(BinaryKind::floor_div, part, node.literal(stride));
    if (!parts.empty() && size > 0)
      part = node.binary(BinaryKind::remainder, part, node.literal(size));
    parts.push_back(part);
  }
  if (getRank(result) == 2) {
    for (Value &part : parts)
      part = node.unsqueeze(part, 1);
    parts = {node.concat(parts, 1)};
  }
  node.require(parts.size() == op.getNumResults(), "its sizes do not fit");
  for (auto [output, part] : llvm::zip(op.getResults(), parts))
    define(output, part, 0, length);
}

void SelectionPadder::visitNms(NmsOp op) {
  PaddedTensor scores = getAlong(op.getScores(), 0);
  Suppression suppression{
      .boxes = getAlong(op.getBoxes(), 0).read(node, {}, scores.length.high),
      .scores = scores.tensor,
      .iouThreshold = op.getThreshold(),
      .count = countRowsRead(op)};
  if (!scores.length.isKnown())
    suppression.eligible = scores.isBefore(node, scores.length);
  if (node.isRefused())
    return;
  auto [indices, isValid] = suppressBoxes(node, suppression);
  define(op, indices, 0, BoundedCount::ofTrue(node, isValid));
}

/// The padding stays at the end if what lies ahead of its axis keeps its size.
void SelectionPadder::visitReshape(ReshapeOp op) {
  PaddedTensor input = getAlong(op.getInput(), getDynamicAxis(op.getInput()));
  auto measure = [](Value value, int64_t axis) {
    return std::pair(countElements(getShape(value).take_front(axis)),
                     countElements(getShape(value).drop_front(axis + 1)));
  };
  auto [outer, inner] = measure(input.tensor, input.axis);
  Shape shape(getShape(op));
  if (hasStaticShape(op)) {
    int64_t rows = countElements(shape) / std::max<int64_t>(outer * inner, 1);
    fixed.emplace_back(op, node.reshape(input.read(node, {}, rows), shape));
    return;
  }
  int64_t axis = getDynamicAxis(op);
  if (node.isRefused())
    return;
  auto [newOuter, newInner] = measure(op, axis);
  if (!node.require(newOuter == outer, "it needs a fixed size"))
    return;
  BoundedCount length = input.length;
  if (newInner != inner) {
    auto flat =
        length.apply(node, BinaryKind::mul, BoundedCount::exactly(inner));
    length = flat.apply(node, BinaryKind::floor_div,
                        BoundedCount::exactly(newInner));
    Value rows = node.reshape(input.tensor, Shape{outer, flat.high});
    input.tensor =
        PaddedTensor{rows, 1, flat}.read(node, {}, length.high * newInner);
  }
  shape[axis] = length.high;
  define(op, node.reshape(input.tensor, shape), axis, length);
}

/// An expand or a constant tensor, with a count among its sizes.
void SelectionPadder::visitSized(Operation *op) {
  Value result = op->getResult(0);
  int64_t axis = getDynamicAxis(result);
  if (node.isRefused())
    return;
  BoundedCount length = getCount(op->getOperands().back())
                            .apply(node, BinaryKind::max, BoundedCount());
  Shape shape(getShape(result));
  shape[axis] = length.high;
  if (auto full = dyn_cast<FullOp>(op))
    return define(result,
                  node.full(node.getSizes(shape), full.getValue(),
                            getElementTypeOrSelf(result)),
                  axis, length);
  Value input = op->getOperand(0);
  if (!hasStaticShape(input))
    input = getAlong(input, getDynamicAxis(input)).read(node, {}, length.high);
  define(result, node.expand(input, node.getSizes(shape)), axis, length);
}

template <typename OpT>
std::pair<BoundedCount, BoundedCount> SelectionPadder::getBounds(OpT op) {
  node.require(op.getStep() == 1, "it takes steps");
  BoundedCount length = getAlong(op.getInput(), op.getAxis()).length;
  auto resolve = [&](size_t index, int64_t stated) {
    return (op.getDynamicSizes().empty()
                ? BoundedCount::exactly(stated)
                : getCount(op.getDynamicSizes()[index]))
        .within(node, length);
  };
  return {resolve(0, op.getStart()), resolve(1, op.getEnd())};
}

void SelectionPadder::visitSlice(SliceOp op) {
  auto [start, end] = getBounds(op);
  BoundedCount length = end.apply(node, BinaryKind::sub, start)
                            .apply(node, BinaryKind::max, BoundedCount());
  PaddedTensor input = getAlong(op.getInput(), op.getAxis());
  define(op, input.read(node, start, length.high), input.axis, length);
}

void SelectionPadder::visitUpdate(UpdateSliceOp op) {
  auto [start, end] = getBounds(op);
  PaddedTensor input = getAlong(op.getInput(), op.getAxis());
  BoundedCount shift = BoundedCount().apply(node, BinaryKind::sub, start);
  Value values =
      getAlong(op.getValues(), input.axis).read(node, shift, input.length.high);
  if (node.isRefused())
    return;
  Value result = node.where(input.isBefore(node, end), values, input.tensor);
  if (start.high > 0)
    result = node.where(input.isBefore(node, start), input.tensor, result);
  define(op, result, input.axis, input.length);
}

void SelectionPadder::visitConcat(ConcatOp op) {
  PaddedTensor whole = getAlong(op.getInputs().front(), op.getAxis());
  for (Value part : op.getInputs().drop_front())
    if (PaddedTensor next = getAlong(part, whole.axis); !node.isRefused())
      whole = whole.append(node, next);
  define(op, whole.tensor, whole.axis, whole.length);
}

void SelectionPadder::visitPad(PadOp op) {
  PaddedTensor input = getAlong(op.getInput(), getDynamicAxis(op.getInput()));
  int64_t amount = op.getBefore()[input.axis] + op.getAfter()[input.axis];
  if (amount == 0 || op.getMode() != PadMode::constant)
    return visitRowWise(op);
  IRMapping operands;
  operands.map(op.getInput(), input.fill(node, op.getValue()));
  Value result = rebuild(op, operands);
  define(
      op, result, input.axis,
      input.length.apply(node, BinaryKind::add, BoundedCount::exactly(amount)));
}

/// A reduction or a sort along the padded axis, to which the padding must make
/// no difference.
void SelectionPadder::visitRanking(Operation *op) {
  PaddedTensor input = padded.at(op->getOperand(0));
  auto reduce = dyn_cast<ReduceOp>(op);
  auto is = [&](ReduceKind kind) { return reduce && reduce.getKind() == kind; };
  bool wantsLargest =
      reduce ? is(ReduceKind::max) : cast<SortOp>(op).getDescending();
  node.require(is(ReduceKind::sum) || (holdsReals(input.tensor.getType()) &&
                                       (wantsLargest || is(ReduceKind::min))),
               "it needs a fixed size");
  double neutral = wantsLargest ? -INFINITY : INFINITY;
  IRMapping operands;
  operands.map(op->getOperand(0),
               input.fill(node, is(ReduceKind::sum) ? 0 : neutral));
  define(op->getResult(0), rebuild(op, operands), input.axis, input.length);
}

template <typename OpT>
void SelectionPadder::visitIndexing(OpT op) {
  auto found = padded.find(op.getIndices());
  bool hasPaddedIndices = found != padded.end();
  if (!hasPaddedIndices && !isPaddedAlong(op.getInput(), op.getAxis()))
    return visitRowWise(op);
  PaddedTensor given = hasPaddedIndices ? found->second : PaddedTensor();
  PaddedTensor input = getAlong(op.getInput(), op.getAxis());
  Value indices = hasPaddedIndices ? given.fill(node, 0) : op.getIndices();
  if (!input.length.isKnown()) {
    Value isNegative =
        node.binary(BinaryKind::lt, indices, node.literal(int64_t(0)));
    indices =
        node.where(isNegative, add(node, indices, input.length.value), indices);
  }
  IRMapping operands;
  operands.map(op.getInput(), input.tensor);
  operands.map(op.getIndices(), indices);
  Value result = rebuild(op, operands);
  if (hasPaddedIndices)
    define(op, result, given.axis + (isa<TakeOp>(op) ? input.axis : 0),
           given.length);
  else
    fixed.emplace_back(op, result);
}

void SelectionPadder::visit(Operation *op) {
  if (picksByMask(op))
    return visitMask(cast<OpaqueOp>(op));
  if (isa<UnaryOp, BinaryOp, SymSizeOp>(op) &&
      !isa<TensorType>(op->getResult(0).getType()))
    return visitScalar(op);
  auto cutsRows = [&](auto slice) {
    return !slice.getDynamicSizes().empty() ||
           isPaddedAlong(slice.getInput(), slice.getAxis());
  };
  auto rank = [&](ArrayRef<int64_t> axes) {
    isPaddedAlong(op->getOperand(0), axes) ? visitRanking(op)
                                           : visitRowWise(op);
  };
  TypeSwitch<Operation *>(op)
      .Case([&](NmsOp nms) { visitNms(nms); })
      .Case([&](ReshapeOp reshape) { visitReshape(reshape); })
      .Case([&](PadOp pad) { visitPad(pad); })
      .Case([&](ReduceOp reduce) { rank(reduce.getAxes()); })
      .Case([&](SortOp sort) { rank(sort.getAxis()); })
      .Case<ExpandOp, FullOp>([&](auto) { visitSized(op); })
      .Case<TakeOp, GatherOp>([&](auto indexing) { visitIndexing(indexing); })
      .Case([&](SliceOp slice) {
        cutsRows(slice) ? visitSlice(slice) : visitRowWise(op);
      })
      .Case([&](UpdateSliceOp update) {
        cutsRows(update) ? visitUpdate(update) : visitRowWise(op);
      })
      .Case([&](ConcatOp concat) {
        bool joinsRows = llvm::any_of(concat.getInputs(), [&](Value part) {
          return isPaddedAlong(part, concat.getAxis());
        });
        joinsRows ? visitConcat(concat) : visitRowWise(op);
      })
      .Default([&](Operation *) { visitRowWise(op); });
}

/// Those that make or read a size that the data decide. The export's assertions
/// about such sizes go, with what computes them.
SmallVector<Operation *> SelectionPadder::findDependentOps() {
  SmallVector<Operation *> ops, live;
  DenseSet<Value> dependent;
  for (Operation &op : body.without_terminator()) {
    if (!isa<NmsOp>(op) && !picksByMask(&op) &&
        llvm::none_of(op.getOperands(), [&](Value operand) {
          return dependent.contains(operand);
        }))
      continue;
    ops.push_back(&op);
    for (Value result : op.getResults())
      if (!isa<TensorType>(result.getType()) || !hasStaticShape(result))
        dependent.insert(result);
  }
  for (Operation *op : llvm::reverse(ops)) {
    if (isa<AssertOp>(op) || isOpTriviallyDead(op))
      op->erase();
    else if (!op->use_empty())
      live.push_back(op);
  }
  std::ranges::reverse(live);
  return live;
}

void SelectionPadder::commit() {
  drafter.setInsertionPoint(body.getTerminator());
  for (OpOperand &output : body.getTerminator()->getOpOperands())
    if (auto found = padded.find(output.get()); found != padded.end()) {
      Type element = getElementTypeOrSelf(output.get());
      bool isSigned = element.isSignlessInteger() && !element.isInteger(1);
      node.location = output.get().getLoc();
      output.set(found->second.fill(node, isSigned ? -1 : 0));
    }
  for (auto [value, replacement] : fixed)
    value.replaceAllUsesWith(replacement);
}

void SelectionPadder::blame(Operation *op, const Twine &reason) {
  drafter.setInsertionPoint(op);
  op->replaceAllUsesWith(
      OpaqueOp::create(drafter, op->getLoc(), op->getResultTypes(),
                       Layer::of(op->getLoc()).target, op->getOperands(),
                       drafter.getStringAttr(reason + kFormToWrite)));
  // The masks ahead of it are not at fault, and so must not stay opaque.
  for (Operation &mask : llvm::make_range(body.begin(), op->getIterator()))
    for (Value result : mask.getResults())
      if (picksByMask(&mask) && padded.contains(result)) {
        const PaddedTensor &rows = padded.at(result);
        drafter.setInsertionPoint(&mask);
        NodeBuilder own(drafter, mask.getLoc());
        result.replaceAllUsesWith(sliceBetween(own, rows.tensor, rows.axis,
                                               getConstantSize(own, 0),
                                               own.literal(rows.length.high)));
      }
}

void SelectionPadder::run() {
  SmallVector<Operation *> ops = findDependentOps();
  for (Operation *op : ops) {
    // Its own reason says more, and Python may yet decompose it.
    if (isa<OpaqueOp>(op) && !picksByMask(op))
      return;
    OpBuilder builder(op);
    node.location = op->getLoc();
    std::string refusal = buildOrRefuse(builder, node, [&] { visit(op); });
    if (!refusal.empty())
      return blame(op, refusal);
  }
  commit();
  for (Operation *op : llvm::reverse(ops))
    if (op->use_empty())
      op->erase();
}

void padSelections(Block &body) {
  if (!body.getOps<NmsOp>().empty())
    SelectionPadder(body).run();
}

} // namespace mlir::armedge
