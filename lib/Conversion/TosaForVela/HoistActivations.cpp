#include "TosaForVela/Utils/Fusion.h"
#include "TosaForVela/Utils/Workaround.h"
#include "armedge/Conversion/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_HOISTACTIVATIONSPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

struct HoistActivation : Workaround<Operation *> {
  using Workaround::Workaround;

  /// The ops of the activation that alone reads `value`. A table of int16 needs
  /// its RESCALE.
  SmallVector<Operation *> findActivation(Value value) const {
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

  bool fusesWrongly(Operation *move, ArrayRef<Operation *> activation) const {
    // The blocks of the U55's transposes leave no room for a table.
    if (isa<tosa::TransposeOp>(move) && target.family != TargetFamily::U85)
      return sharesTableMemory(target) && isa<tosa::TableOp>(activation[0]) &&
             getBits(move->getResult(0)) == 8;
    // The group's order of writes goes unseen, so its reader starts too early.
    return !llvm::all_of(
        followViews(activation.back()->getResult(0)).getUsers(),
        llvm::IsaPred<func::ReturnOp>);
  }

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (!isa<tosa::TransposeOp, tosa::ReverseOp>(op) || isView(op))
      return failure();
    SmallVector<Operation *> steps = findActivation(op->getResult(0));
    if (steps.empty() || steps.back()->use_empty() || !fusesWrongly(op, steps))
      return rewriter.notifyMatchFailure(op, "is fused rightly, if at all");

    Rebuilder tosa(rewriter, steps.back(), target);
    Value value = op->getOperand(0);
    for (Operation *step : steps)
      value = tosa.cloneWith(step, value, getShape(value));
    value = tosa.cloneWith(op, value, getShape(op->getResult(0)));
    Value result = steps.back()->getResult(0);
    rewriter.replaceAllUsesWith(result, tosa.reshape(value, getShape(result)));
    return success();
  }
};

} // namespace
} // namespace vela

namespace {
struct HoistActivationsPass
    : ReportingPass<impl::HoistActivationsPassBase<HoistActivationsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return vela::workAround<vela::HoistActivation>(getOperation());
  }
};
} // namespace

} // namespace mlir::armedge
