#include "Layers/MaskedSelection.h"
#include "Core/Recipes.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Support/Limits.h"
#include "mlir/IR/Iterators.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::armedge {

static constexpr StringLiteral kSelectionReason =
    "its mask makes a size depend on the data; use torch.where or masked_fill";

Value selectByMask(NodeBuilder &node, Value input, Value mask, int64_t axis,
                   StringRef target) {
  if (!node.requireRank(input, axis + getRank(mask)))
    return input;
  Shape shape(getShape(input).take_front(axis));
  shape.push_back(ShapedType::kDynamic);
  llvm::append_range(shape, getShape(input).drop_front(axis + getRank(mask)));
  Type type = RankedTensorType::get(shape, getElementTypeOrSelf(input));
  return OpaqueOp::create(node.builder, node.location, type, target,
                          ValueRange{input, mask, node.literal(axis)},
                          node.builder.getStringAttr(kSelectionReason))
      .getResult(0);
}

static bool isMaskedSelection(Operation *op) {
  auto opaque = dyn_cast<OpaqueOp>(op);
  return opaque && opaque.getReason() == kSelectionReason &&
         op->getNumOperands() == 3 && isLiteral(op->getOperand(2));
}

/// Whether `op` is `torch.where(mask)`, which gives an index for each axis.
static bool isPlacesOfMask(Operation *op) {
  auto opaque = dyn_cast_or_null<OpaqueOp>(op);
  return opaque && op->getNumOperands() == 1 &&
         llvm::is_contained(
             {"aten.where.default", "aten.nonzero_numpy.default"},
             opaque.getTarget());
}

Value findMaskOfPlaces(ArrayRef<Value> indices) {
  Operation *op = indices.empty() ? nullptr : indices.front().getDefiningOp();
  return isPlacesOfMask(op) && llvm::equal(indices, op->getResults()) &&
                 getRank(op->getOperand(0)) == int64_t(indices.size())
             ? op->getOperand(0)
             : nullptr;
}

/// A number at which `operand` does its op no harm, if others may.
static std::optional<int64_t> findHarmlessOperand(OpOperand &operand) {
  if (auto op = dyn_cast<BinaryOp>(operand.getOwner())) {
    using enum BinaryKind;
    bool divides =
        operand.getOperandNumber() == 1 &&
        llvm::is_contained({div, floor_div, trunc_div, remainder, fmod},
                           op.getKind());
    return divides || op.getKind() == pow ? std::optional(1) : std::nullopt;
  }
  auto op = dyn_cast<UnaryOp>(operand.getOwner());
  if (!op)
    return std::nullopt;
  using enum UnaryKind;
  if (llvm::is_contained({log, log2, log10, rsqrt, reciprocal, acosh, sqrt},
                         op.getKind()))
    return 1;
  if (llvm::is_contained({exp, exp2, expm1, log1p, tan, asin, acos, sinh, cosh,
                          atanh, erfinv, logit},
                         op.getKind()))
    return 0;
  return std::nullopt;
}

namespace {
/// Builds again what was computed from a selection, with the axes of the mask
/// in place of the one that counts the selected.
class SelectionWidener {
public:
  SelectionWidener(NodeBuilder &node, Value mask) : node(node), mask(mask) {}

  /// `trailing` axes of `value` follow the selected one.
  Value widen(Value value, int64_t trailing, int depth = 0) {
    int64_t axis = getRank(value) - trailing - 1;
    if (axis < 0)
      return value;
    if (getShape(value)[axis] == 1)
      return replaceAxes(node, value, axis, 1,
                         node.getSizes(Shape(getRank(mask), 1)));
    if (!value.getDefiningOp() || depth > kMaxNesting)
      return nullptr;
    std::pair key(value, trailing);
    if (!widened.contains(key)) {
      Value result = rebuild(value.getDefiningOp(), axis, trailing, depth + 1);
      widened[key] = result;
    }
    return widened.at(key);
  }

private:
  /// A model may spell its mask out anew each time.
  bool areAlike(Value lhs, Value rhs, int depth = 0) {
    if (lhs == rhs || alike.contains({lhs, rhs}))
      return true;
    Operation *left = lhs.getDefiningOp(), *right = rhs.getDefiningOp();
    if (!left || !right || depth > kMaxNesting || left->getNumResults() != 1 ||
        left->getNumRegions() != 0 || !isMemoryEffectFree(left) ||
        !OperationEquivalence::isEquivalentTo(
            left, right,
            [&](Value a, Value b) {
              return success(areAlike(a, b, depth + 1));
            },
            nullptr, OperationEquivalence::IgnoreLocations))
      return false;
    alike.insert({lhs, rhs});
    return true;
  }

  Value rebuild(Operation *op, int64_t axis, int64_t trailing, int depth) {
    if (isMaskedSelection(op))
      return getStoredScalar(op->getOperand(2)) == double(axis) &&
                     areAlike(op->getOperand(1), mask)
                 ? op->getOperand(0)
                 : nullptr;
    if (auto reshape = dyn_cast<ReshapeOp>(op))
      return axis == 0 ? rebuildReshape(reshape, depth) : nullptr;
    if (isa<ExpandOp, FullOp>(op))
      return rebuildRepetition(op, axis, trailing, depth);
    bool isElementwise = isa<AliasOp, BinaryOp, CastOp, ClampOp, CloneOp,
                             CopyOp, DropoutOp, ToCopyOp, UnaryOp, WhereOp>(op);
    if (!isElementwise && !worksBehind(op, axis))
      return nullptr;

    SmallVector<Value> operands(op->getOperands());
    for (OpOperand &use :
         op->getOpOperands().take_front(isElementwise ? operands.size() : 1)) {
      Value &operand = operands[use.getOperandNumber()];
      operand = widen(operand, trailing, depth);
      if (!operand)
        return nullptr;
      // What the mask leaves out must give neither NaN nor a vast range.
      if (std::optional<int64_t> harmless = findHarmlessOperand(use);
          harmless && !hasStaticShape(use.get()))
        operand =
            node.where(getHits(trailing), operand, node.literal(*harmless));
    }
    Operation *copy = node.builder.clone(*op);
    copy->setOperands(operands);
    int64_t added = getRank(mask) - 1;
    TypeSwitch<Operation *>(copy)
        .Case([&](SoftmaxOp op) { op.setAxis(op.getAxis() + added); })
        .Case<NormalizeOp, ReduceOp>([&](auto op) {
          op.setAxes(llvm::map_to_vector(
              op.getAxes(), [&](int64_t own) { return own + added; }));
        });
    return succeeded(updateResultShape(cast<InferShapeInterface>(copy)))
               ? copy->getResult(0)
               : nullptr;
  }

  /// Whether `op` mixes only the elements that follow `axis`.
  static bool worksBehind(Operation *op, int64_t axis) {
    return TypeSwitch<Operation *, bool>(op)
        .Case([&](LinearOp op) { return getRank(op) - 1 > axis; })
        .Case([&](SoftmaxOp op) { return op.getAxis() > axis; })
        .Case<NormalizeOp, ReduceOp>([&](auto op) {
          return !op.getAxes().empty() && op.getAxes().front() > axis;
        })
        .Default(false);
  }

  /// Such as `weights[mask][:, None]`.
  Value rebuildReshape(ReshapeOp op, int depth) {
    if (getRank(op.getInput()) == 0)
      return nullptr;
    ArrayRef<int64_t> from = getShape(op.getInput()).drop_front();
    ArrayRef<int64_t> to = getShape(op).drop_front();
    if (ShapedType::isDynamicShape(from) || ShapedType::isDynamicShape(to) ||
        countElements(from) != countElements(to))
      return nullptr;
    auto trailing = int64_t(from.size());
    Value input = widen(op.getInput(), trailing, depth);
    return input ? replaceAxes(node, input, getRank(mask), trailing,
                               node.getSizes(to))
                 : nullptr;
  }

  /// Such as `ones_like(x[mask])`. Broadcasting repeats it for each place.
  Value rebuildRepetition(Operation *op, int64_t axis, int64_t trailing,
                          int depth) {
    Value result = op->getResult(0);
    ArrayRef<int64_t> row = getShape(result).take_back(trailing);
    if (ShapedType::isDynamicShape(row))
      return nullptr;
    Shape shape(axis + getRank(mask), 1);
    llvm::append_range(shape, row);
    Sizes sizes = node.getSizes(shape);
    if (auto full = dyn_cast<FullOp>(op))
      return node.full(sizes, full.getValue(), getElementTypeOrSelf(result));
    Value input = widen(op->getOperand(0), trailing, depth);
    if (!input)
      return nullptr;
    for (int64_t own = 0; own < getRank(input) - trailing; ++own)
      sizes.end()[own - getRank(input)] = node.getSize(input, own);
    return broadcastTo(node, input, sizes);
  }

  Value getHits(int64_t trailing) {
    return replaceAxes(node, node.cast(mask, node.builder.getI1Type()),
                       getRank(mask), 0, node.getSizes(Shape(trailing, 1)));
  }

  NodeBuilder &node;
  Value mask;
  DenseMap<std::pair<Value, int64_t>, Value> widened;
  DenseSet<std::pair<Value, Value>> alike;
};
} // namespace

Value computeAtAllPlaces(NodeBuilder &node, Value values, Value mask,
                         int64_t trailing) {
  return SelectionWidener(node, mask).widen(values, trailing);
}

void eraseUnusedSelections(Operation *root) {
  SetVector<Operation *> reached;
  auto selects = [](Operation *op) {
    return isMaskedSelection(op) || isPlacesOfMask(op);
  };
  root->walk([&](Operation *op) {
    if (selects(op))
      reached.insert(op);
  });
  for (size_t next = 0; next < reached.size(); ++next)
    reached.insert_range(reached[next]->getUsers());
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (reached.contains(op) && op->use_empty() &&
        (isa<AssertOp>(op) || selects(op) || isOpTriviallyDead(op)))
      op->erase();
  });
}

} // namespace mlir::armedge
