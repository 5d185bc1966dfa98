#include "TosaForVela/Utils/Fusion.h"
#include "TosaForVela/Utils/Workaround.h"
#include "armedge/Conversion/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_HOISTACTIVATIONSPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

/// Vela asks the last op of a fused group whether the group writes in another
/// order. If that is an activation, the next kernel starts too early.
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
    use = getSoleUse(op->getResult(0));
    auto rescale = use ? dyn_cast<tosa::RescaleOp>(use->getOwner()) : nullptr;
    if (!rescale || !isFusedIntoProducer(rescale, target))
      return {};
    return {op, rescale};
  }

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (target.family != TargetFamily::U85 ||
        !isa<tosa::TransposeOp, tosa::ReverseOp>(op) || isView(op))
      return failure();
    SmallVector<Operation *> steps = findActivation(op->getResult(0));
    if (steps.empty() ||
        llvm::all_of(followViews(steps.back()->getResult(0)).getUsers(),
                     llvm::IsaPred<func::ReturnOp>))
      return rewriter.notifyMatchFailure(op, "no kernel reads an activation");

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
