#include "TosaForVela/Utils/Workaround.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_REPLACEUNSIGNEDRESCALESPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

/// A uint8 code less 128, as int8, differs from it in the top bit alone.
int8_t flipTopBit(int64_t code) { return int8_t(code ^ 0x80); }

Value flipTopBits(Rebuilder &tosa, Value codes) {
  HostTensor table = HostTensor::allocate(DType::I8, 256);
  for (auto [index, entry] : llvm::enumerate(table.mutableValues<int8_t>()))
    entry = flipTopBit(int64_t(index) + INT8_MIN);
  return tosa.unary<tosa::TableOp>(codes, tosa.constant(table));
}

/// Whether `op` reads and writes int8 with one zero point and a scale of 1.
bool changesNothing(tosa::RescaleOp op) {
  return hasUnitScale(op) && op.getInput().getType() == op.getType() &&
         op.getInputUnsigned() == op.getOutputUnsigned() &&
         getSplatValue(op.getInputZp()) == getSplatValue(op.getOutputZp());
}

Value skipIfIdle(tosa::RescaleOp op) {
  return changesNothing(op) ? op.getInput() : op.getOutput();
}

/// No table gives uint16, so copies keep its neighbours away.
LogicalResult shieldWideCodes(tosa::RescaleOp op, bool isLast,
                              Rebuilder &tosa) {
  auto isCopy = [](Operation *other) {
    return isa<tosa::ConcatOp>(other) && !isWrittenInParts(other);
  };
  if (canScaleResult(op) && !isCopy(getSoleProducer(op.getInput())))
    return tosa.insertSpacer(op.getInputMutable(), Spacer::Copy);
  OpOperand *use = getSoleUse(op);
  if (isLast || (use && isCopy(use->getOwner())))
    return tosa.decline("runs by itself");
  return tosa.insertSpacerAfter(op, Spacer::Copy);
}

LogicalResult replaceUnsignedResult(tosa::RescaleOp op, Rebuilder &tosa) {
  std::optional<int64_t> zeroPoint = getSplatValue(op.getOutputZp());
  if (!op.getOutputUnsigned() || !zeroPoint)
    return tosa.decline("result is signed");
  bool isLast =
      op->hasOneUse() && op->user_begin()->hasTrait<OpTrait::IsTerminator>();
  if (getBits(op) != 8)
    return shieldWideCodes(op, isLast, tosa);
  if (isLast && !canScaleResult(op) &&
      !isWrittenInParts(getSoleProducer(op.getInput())))
    return tosa.decline("runs last and by itself");

  Value zero = tosa.scalar(flipTopBit(*zeroPoint), tosa.getIntegerType(8));
  tosa::RescaleOp toSigned = tosa.rescaleLike(op, op.getInput());
  toSigned.getOutputZpMutable().set(zero);
  toSigned.setOutputUnsigned(false);
  return tosa.replaceWith(flipTopBits(tosa, skipIfIdle(toSigned)));
}

LogicalResult replaceUnsignedOperand(tosa::RescaleOp op, Rebuilder &tosa) {
  std::optional<int64_t> zeroPoint = getSplatValue(op.getInputZp());
  Value input = op.getInput();
  if (!op.getInputUnsigned() || !zeroPoint || getBits(input) != 8)
    return tosa.decline("operand is not uint8");
  if (isa<BlockArgument>(skipViews(input)) && !mayBeStoredReshaped(input))
    return tosa.decline("reads an input as it is");

  Value zero = tosa.scalar(flipTopBit(*zeroPoint), tosa.getIntegerType(8));
  tosa::RescaleOp fromSigned = tosa.rescaleLike(op, flipTopBits(tosa, input));
  fromSigned.getInputZpMutable().set(zero);
  fromSigned.setInputUnsigned(false);
  return tosa.replaceWith(skipIfIdle(fromSigned));
}

struct ReplaceUnsignedRescalesPass
    : WorkaroundPass<
          impl::ReplaceUnsignedRescalesPassBase<ReplaceUnsignedRescalesPass>,
          replaceUnsignedResult, replaceUnsignedOperand> {
  using WorkaroundPass::WorkaroundPass;
};

} // namespace
} // namespace vela

} // namespace mlir::armedge
