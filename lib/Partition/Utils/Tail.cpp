#include "armedge/Partition/Tail.h"
#include "armedge/Analysis/Selections.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/ExactOps.h"
#include "armedge/Kernels/Movement.h"
#include "armedge/Partition/Tags.h"
#include "armedge/Target/CostModel.h"

namespace mlir::armedge {

/// A size that is still dynamic is as a rule that of the batch.
static Shape getLikelyShape(Value value) {
  Shape shape(getShape(value));
  llvm::replace(shape, ShapedType::kDynamic, int64_t(1));
  return shape;
}

static int64_t countLikelyElements(Value value) {
  return countElements(getLikelyShape(value));
}

bool onlyPicksElements(Operation *op) {
  return isa<AliasOp, CloneOp, ConcatOp, CopyOp, ExpandOp, FlipOp, GatherOp,
             PadOp, PermuteOp, PutOp, ReshapeOp, SliceOp, TakeOp, TileOp,
             UpdateSliceOp>(op);
}

bool castsIntegersToFloat(Operation *op) {
  return isa<CastOp, ToCopyOp, CopyOp>(op) &&
         !holdsReals(op->getOperands().back().getType()) &&
         isFloatTensor(op->getResult(0).getType());
}

bool readsAnyOf(Operation &op, const DenseSet<Operation *> &ops) {
  return llvm::any_of(op.getOperands(), [&](Value operand) {
    return ops.contains(operand.getDefiningOp());
  });
}

static int64_t countVisitedElements(Operation *op) {
  return countLikelyElements(isa<ArgmaxOp, ReduceOp>(op) ? op->getOperand(0)
                                                         : op->getResult(0));
}

static double estimateOnNpu(Operation *op) {
  const Target &target = getTarget(op);
  CostModel costs = CostModel::of(target);
  if (!isa<TakeOp, GatherOp, PutOp>(op) || isStored(op->getOperand(1)))
    return costs.estimatePass(countVisitedElements(op));
  AxisView input(getLikelyShape(op->getOperand(0)),
                 op->getAttrOfType<IntegerAttr>("axis").getInt());
  int64_t count = countLikelyElements(op->getOperand(1));
  return costs.estimateGatherAtRunTime(
      isa<GatherOp>(op)
          ? GatherSize{1, input.size, 1, count}
          : GatherSize{input.outer, input.size, input.inner, count},
      target.limits.hasGather && !isa<PutOp>(op));
}

/// The tensors whose sorts lead to a selection with no layer between. The NPU
/// is slow at even a short topk, and would gain nothing by it there.
static DenseSet<Value> findKeysAheadOfSelections(Block &body) {
  DenseSet<Operation *> leading;
  DenseSet<Value> keys;
  for (Operation &op : llvm::reverse(body)) {
    if (!isSelection(&op) &&
        !((isExactlyRepeatable(&op) || isa<UnaryOp>(op)) &&
          llvm::any_of(op.getUsers(), [&](Operation *user) {
            return leading.contains(user);
          })))
      continue;
    leading.insert(&op);
    if (auto sort = dyn_cast<SortOp>(op))
      keys.insert(sort.getInput());
  }
  return keys;
}

Tail::Tail(func::FuncOp function) : body(function.front()) {
  DenseSet<Value> keys = findKeysAheadOfSelections(body);
  auto isSettled = [&](Operation *op) {
    auto reason = op->getAttrOfType<StringAttr>(kCpuMark);
    return isSelection(op) || (reason && reason == kTailReason) ||
           (isa<SortOp>(op) && keys.contains(op->getOperand(0)));
  };
  // The CPU must convert and copy whatever it hands to the NPU.
  auto getGainOfNpu = [&](Operation *op) {
    int64_t handedOver = 0;
    for (Value operand : op->getOperands())
      if (contains(operand.getDefiningOp()))
        handedOver += countLikelyElements(operand);
    return CostModel::estimateCpuPass(countVisitedElements(op) - handedOver) -
           estimateOnNpu(op);
  };
  // Picked elements would come back at the same price as picking them, and
  // positions and class numbers must stay exact.
  auto isWorthRegion = [&](Operation *op) {
    return !onlyPicksElements(op) && !castsIntegersToFloat(op) &&
           llvm::any_of(op->getOperandTypes(), isRealTensor) &&
           getGainOfNpu(op) > CostModel::kCyclesOfAddedRegion;
  };
  for (Operation &op : body) {
    if (isSettled(&op) || (readsAnyOf(op, ops) && isExactlyRepeatable(&op) &&
                           !isWorthRegion(&op)))
      ops.insert(&op);
  }
  // Where only the NPU reads a result, the region is there anyway.
  for (Operation &op : llvm::reverse(body)) {
    auto isOnCpu = [&](Operation *user) {
      return contains(user) || isa<func::ReturnOp>(user);
    };
    if (!contains(&op) || isSettled(&op) ||
        llvm::any_of(op.getUsers(), isOnCpu))
      continue;
    double handOver =
        CostModel::estimateCpuPass(countLikelyElements(op.getResult(0)));
    if (getGainOfNpu(&op) + handOver > 0)
      ops.erase(&op);
  }
}

bool joinsFloats(Operation *op) {
  return isa<ConcatOp, UpdateSliceOp>(op) &&
         isFloatTensor(op->getResult(0).getType());
}

void Tail::addLastJoins() {
  DenseSet<Operation *> behind = ops, last, added;
  for (Operation &op : body)
    if (readsAnyOf(op, behind))
      behind.insert(&op);
  for (Operation &op : llvm::reverse(body))
    if (behind.contains(&op) && isExactlyRepeatable(&op) &&
        llvm::all_of(op.getUsers(), [&](Operation *user) {
          return isa<func::ReturnOp>(user) || last.contains(user);
        }))
      last.insert(&op);
  for (Operation &op : body)
    if (last.contains(&op) && !contains(&op) &&
        (joinsFloats(&op) || readsAnyOf(op, added)))
      added.insert(&op);
  ops.insert_range(added);
}

void Tail::addPreparation() {
  addLastJoins();
  // `apart` computes nothing but the boxes that a suppression compares.
  DenseSet<Operation *> serving, apart;
  for (Operation &op : llvm::reverse(body)) {
    if (contains(&op) || !isExactlyRepeatable(&op) || op.use_empty())
      continue;
    if (llvm::all_of(op.getUses(),
                     [&](OpOperand &use) {
                       return apart.contains(use.getOwner()) ||
                              (isa<NmsOp>(use.getOwner()) &&
                               use.getOperandNumber() == 0);
                     }) &&
        isFloatTensor(op.getResult(0).getType()))
      apart.insert(&op);
    if (apart.contains(&op) ||
        (!isa<ArgmaxOp, ReduceOp>(op) &&
         llvm::all_of(op.getUsers(), [&](Operation *user) {
           return contains(user) || serving.contains(user);
         })))
      serving.insert(&op);
  }
  for (Operation &op : body) {
    if (!serving.contains(&op))
      continue;
    bool mixes = joinsFloats(&op) || castsIntegersToFloat(&op) ||
                 (apart.contains(&op) && !onlyPicksElements(&op));
    if (mixes || readsAnyOf(op, ops))
      ops.insert(&op);
  }
}

bool Tail::mark(Operation *op) {
  Builder builder(op->getContext());
  DictionaryAttr before = op->getRawDictionaryAttrs();
  op->setDiscardableAttr(kKeepFloatMark, builder.getUnitAttr());
  if (!op->hasAttr(kCpuMark))
    op->setDiscardableAttr(kCpuMark, builder.getStringAttr(kTailReason));
  return op->getRawDictionaryAttrs() != before;
}

} // namespace mlir::armedge
