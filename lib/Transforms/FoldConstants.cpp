#include "Utils/Folding.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Transforms/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_FOLDCONSTANTSPASS
#include "armedge/Transforms/Passes.h.inc"

namespace {

bool isTrainable(Value value) {
  auto parameter = value.getDefiningOp<ParameterOp>();
  return parameter && parameter.getTrainable();
}

/// These functions of two values are cheap and precise only as a table, which
/// cannot hold a number that may still be trained.
bool freezeTableArguments(Operation *root) {
  using enum BinaryKind;
  bool changed = false;
  root->walk([&](BinaryOp op) {
    if (!llvm::is_contained({floor_div, trunc_div, remainder, fmod, pow, atan2},
                            op.getKind()))
      return;
    for (Value operand : op->getOperands()) {
      if (isTrainable(operand) && getStoredScalar(operand)) {
        operand.getDefiningOp<ParameterOp>().setTrainable(false);
        changed = true;
      }
    }
  });
  return changed;
}

struct FoldConstantsPass
    : ReportingPass<impl::FoldConstantsPassBase<FoldConstantsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    // An op that stays is no stored tensor, so all that follows it stays too.
    auto allows = [&](Operation *op) {
      return llvm::none_of(op->getOperandTypes(), isQuantizedTensor) &&
             !(preserveTrainable &&
               llvm::any_of(op->getOperands(), isTrainable));
    };
    FailureOr<Change> change =
        foldStoredOperands(getOperation(), {allows, kMaxGrownElements});
    if (succeeded(change) && !preserveTrainable &&
        freezeTableArguments(getOperation()))
      return Change::Changed;
    return change;
  }
};

} // namespace

} // namespace mlir::armedge
