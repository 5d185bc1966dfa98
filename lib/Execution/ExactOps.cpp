#include "armedge/Execution/ExactOps.h"
#include "armedge/Dialect/StoredTensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::armedge {

static bool isExactFunction(UnaryOp op) {
  using enum UnaryKind;
  if (holdsReals(op.getType()) &&
      llvm::is_contained({sqrt, rsqrt, reciprocal}, op.getKind()))
    return true;
  return llvm::is_contained(
      {abs, neg, sign, floor, ceil, round, trunc, bitwise_not}, op.getKind());
}

static bool isExactFunction(BinaryOp op) {
  using enum BinaryKind;
  if (op.getKind() == pow)
    return holdsReals(op.getType()) && getStoredScalar(op.getRhs()) == 2.0;
  return op.getKind() != atan2;
}

bool isExactlyRepeatable(Operation *op) {
  if (op->getNumResults() != 1 || !isModelTensor(op->getResult(0).getType()))
    return false;
  return TypeSwitch<Operation *, bool>(op)
      .Case<UnaryOp, BinaryOp>([](auto op) { return isExactFunction(op); })
      .Case([](ReduceOp op) {
        return op.getKind() == ReduceKind::max ||
               op.getKind() == ReduceKind::min ||
               (op.getKind() == ReduceKind::sum && !holdsReals(op.getType()));
      })
      .Case([](PadOp op) { return op.getMode() == PadMode::constant; })
      .Case<AliasOp, ArgmaxOp, CastOp, ClampOp, CloneOp, ConcatOp, CopyOp,
            DequantizeOp, ExpandOp, FlipOp, GatherOp, NmsOp, PermuteOp, PutOp,
            QuantizeOp, RequantizeOp, ReshapeOp, SliceOp, SortOp, TakeOp,
            TileOp, ToCopyOp, UpdateSliceOp, WhereOp>([](auto) { return true; })
      .Default(false);
}

} // namespace mlir::armedge
