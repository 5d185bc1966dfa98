#include "TosaForVela/Utils/Workaround.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_SEPARATERESCALESPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

bool widens(tosa::RescaleOp op) { return getBits(op) > getBits(op.getInput()); }

bool narrows(tosa::RescaleOp op) {
  return getBits(op) < getBits(op.getInput());
}

/// Whether the U85 would keep the scale of `second` in a record of 48-bit sums,
/// which has 15 bits for the multiplier.
bool cutsMultiplier(tosa::RescaleOp first, tosa::RescaleOp second,
                    const Target &target) {
  std::optional<Scale> scale = getScale(second);
  return isU85(target) && getBits(first.getInput()) == 48 &&
         (!scale || !llvm::isInt<16>(scale->multiplier));
}

/// Vela makes one RESCALE of two if either has a scale of 1, and forgets that
/// the first saturates.
bool mergesWrongly(tosa::RescaleOp first, tosa::RescaleOp second,
                   const Target &target) {
  if (!hasUnitScale(second))
    return hasUnitScale(first) && !widens(first) &&
           (getBits(first) < 32 || cutsMultiplier(first, second, target));
  // The merged one must still be fused, or the other passes would misjudge it.
  Operation *producer = getSoleProducer(first.getInput());
  if (!isFusedIntoProducer(first, target) || isa<tosa::TableOp>(producer))
    return true;
  if (narrows(second))
    return false;
  // Vela 5.2 keeps the first one's range as a clamp, and 5.1 does not merge.
  // The U55 scales no elementwise result of 32 bits.
  bool keepsRange = getBits(second) == 32 && !hasUnitScale(first);
  return !keepsRange ||
         (!isU85(target) && !isa<tosa::Conv2DOp, tosa::DepthwiseConv2DOp,
                                 tosa::MatMulOp, tosa::ReduceSumOp>(producer));
}

bool fusesWrongly(Operation *producer, tosa::RescaleOp op,
                  const Target &target) {
  if (auto first = dyn_cast<tosa::RescaleOp>(producer))
    return mergesWrongly(first, op, target);
  // These wrap, saturate or are rebuilt in the type that would be dropped.
  if (isa<tosa::CastOp>(producer))
    return getBits(producer->getOperand(0)) > getBits(op.getInput()) ||
           (widens(op) && !hasUnitScale(op));
  // On the U55 this ends in a SUB, which keeps its clamp like any other.
  if (isa<tosa::ReduceMinOp>(producer))
    return (hasUnitScale(op) || widens(op)) && !isU85(target);
  if (isa<tosa::NegateOp>(producer))
    return getBits(op.getInput()) < 32;
  // Vela 5.2 clamps to the range of that type after it has scaled.
  return widens(op) && !hasUnitScale(op) &&
         (isBinaryElementwise(producer) || isa<tosa::BitwiseNotOp>(producer) ||
          (isa<tosa::MaxPool2dOp>(producer) && isU85(target)));
}

LogicalResult separateFromProducer(tosa::RescaleOp op, Rebuilder &tosa) {
  if (!canScaleResult(op) || isFusedIntoReader(op, tosa.target))
    return tosa.decline("not fused into its producer");
  if (!fusesWrongly(getSoleProducer(op.getInput()), op, tosa.target))
    return tosa.decline("fusing keeps the values");
  return tosa.insertSpacer(op.getInputMutable(), Spacer::Clamp);
}

bool needsWidth(Operation *reader, tosa::RescaleOp op, const Target &target) {
  if (!isU85(target))
    return isa<tosa::ReduceMinOp>(reader) && hasUnitScale(op);
  return isa<tosa::ClzOp>(reader) ||
         (isa<tosa::Conv2DOp, tosa::DepthwiseConv2DOp>(reader) &&
          hasUnitScale(op));
}

/// Vela lets an op read the narrow operand of a widening RESCALE, even if the
/// op depends on the width.
LogicalResult keepWideOperand(tosa::RescaleOp op, Rebuilder &tosa) {
  // Vela also takes a sum of 48 bits to fit, if its scale is 1.
  bool narrowsSum =
      getBits(op.getInput()) == 48 && getSoleUse(op) && !isU85(tosa.target);
  if (!narrowsSum && (!widens(op) || !canScaleOperand(op)))
    return tosa.decline("not fused as a widening");
  OpOperand &use = *getSoleUse(op);
  if (!needsWidth(use.getOwner(), op, tosa.target))
    return tosa.decline("reader takes any width");
  return tosa.insertSpacer(use, Spacer::Clamp);
}

/// Vela's test for saturation misses a highest code that rounds up.
LogicalResult separateFromReader(tosa::RescaleOp op, Rebuilder &tosa) {
  if (!canScaleOperand(op) || getBits(op.getInput()) > 16)
    return tosa.decline("not fused into its reader");
  int64_t highest = llvm::maxIntN(getBits(op.getInput())) -
                    getSplatValue(op.getInputZp()).value_or(0);
  if (double(highest) * getScale(op)->toDouble() <
      double(llvm::maxIntN(getBits(op))) + 0.5)
    return tosa.decline("never saturates");
  OpOperand &use = *getSoleUse(op);
  auto next = dyn_cast<tosa::RescaleOp>(use.getOwner());
  if (next ? !hasUnitScale(next) || !isFusedIntoReader(next, tosa.target)
           : !isBinaryElementwise(use.getOwner()))
    return tosa.decline("reader scales no operand");
  return tosa.insertSpacer(use, Spacer::Clamp);
}

struct SeparateRescalesPass
    : WorkaroundPass<impl::SeparateRescalesPassBase<SeparateRescalesPass>,
                     separateFromProducer, keepWideOperand,
                     separateFromReader> {
  using WorkaroundPass::WorkaroundPass;
};

} // namespace
} // namespace vela

} // namespace mlir::armedge
