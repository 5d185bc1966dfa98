#include "Core/TosaBuilder.h"
#include "armedge/Conversion/Passes.h"
#include "armedge/Dialect/Marks.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_CHECKVELAFORMSPASS
#include "armedge/Conversion/Passes.h.inc"

namespace {

bool holds(Value value, DType dtype) {
  return getStorageDType(value.getType()) == dtype;
}

bool isWidenedInt16(Value value) {
  while (auto reshape = value.getDefiningOp<tosa::ReshapeOp>())
    value = reshape.getInput1();
  Operation *producer = value.getDefiningOp();
  return isa_and_present<tosa::RescaleOp, tosa::CastOp>(producer) &&
         holds(producer->getOperand(0), DType::I16);
}

/// What is wrong with `op` and what to do instead, or else nothing.
StringRef findFault(Operation *op, const Target &target) {
  if (isa<tosa::RescaleOp>(op) && holds(op->getOperand(0), DType::I32) &&
      holds(op->getResult(0), DType::I32))
    return "a RESCALE from int32 to int32; use MUL with a shift";
  if (isU85(target) && isa<tosa::ReduceSumOp>(op) &&
      isWidenedInt16(op->getOperand(0)))
    return "a REDUCE_SUM of widened int16 values; use a convolution of ones";
  return {};
}

struct CheckVelaFormsPass
    : ReportingPass<impl::CheckVelaFormsPassBase<CheckVelaFormsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    const Target &target = getTarget(getOperation());
    if (!target.isEthosU())
      return Change::Unchanged;
    bool isFaulty = false;
    getOperation().walk([&](Operation *op) {
      StringRef fault = findFault(op, target);
      if (!fault.empty())
        emitError(op->getLoc(), "Vela is known to miscompile ") << fault;
      isFaulty |= !fault.empty();
    });
    if (isFaulty)
      return failure();
    return Change::Unchanged;
  }
};

} // namespace

} // namespace mlir::armedge
