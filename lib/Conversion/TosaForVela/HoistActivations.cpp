#include "TosaForVela/Utils/Workaround.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_HOISTACTIVATIONSPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

/// The ops of the activation that alone reads `value`. A table of int16 needs
/// its RESCALE.
SmallVector<Operation *> findActivation(Value value, const Target &target) {
  OpOperand *use = getSoleUse(value);
  if (!use || use->getOperandNumber() != 0 ||
      !isa<tosa::TableOp, tosa::ClampOp>(use->getOwner()))
    return {};
  Operation *op = use->getOwner();
  if (getBits(op->getResult(0)) == getBits(value))
    return {op};
  Operation *last = followFusedRescale(op, target).getDefiningOp();
  if (last == op)
    return {};
  return {op, last};
}

bool fusesMoveWrongly(Operation *move, ArrayRef<Operation *> activation,
                      const Target &target) {
  // The blocks of the U55's transposes leave no room for a table.
  if (isa<tosa::TransposeOp>(move) && !isU85(target))
    return sharesTableMemory(target) && isa<tosa::TableOp>(activation[0]) &&
           getBits(move->getResult(0)) == 8;
  // The group's order of writes goes unseen, so its reader starts too early.
  return !llvm::all_of(followViews(activation.back()->getResult(0)).getUsers(),
                       llvm::IsaPred<func::ReturnOp>);
}

LogicalResult hoistActivation(Operation *op, Rebuilder &tosa) {
  if (!isa<tosa::TransposeOp, tosa::ReverseOp>(op) || isView(op))
    return failure();
  SmallVector<Operation *> steps =
      findActivation(op->getResult(0), tosa.target);
  if (steps.empty() || steps.back()->use_empty() ||
      !fusesMoveWrongly(op, steps, tosa.target))
    return tosa.decline("is fused rightly, if at all");

  tosa.moveBefore(steps.back());
  Value value = op->getOperand(0);
  for (Operation *step : steps)
    value = tosa.cloneWith(step, value, getShape(value));
  value = tosa.cloneWith(op, value, getShape(op->getResult(0)));
  Value result = steps.back()->getResult(0);
  tosa.rewriter.replaceAllUsesWith(result,
                                   tosa.reshape(value, getShape(result)));
  return success();
}

struct HoistActivationsPass
    : WorkaroundPass<impl::HoistActivationsPassBase<HoistActivationsPass>,
                     hoistActivation> {
  using WorkaroundPass::WorkaroundPass;
};

} // namespace
} // namespace vela

} // namespace mlir::armedge
