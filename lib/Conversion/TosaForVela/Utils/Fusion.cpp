#include "TosaForVela/Utils/Fusion.h"

namespace mlir::armedge::vela {

std::optional<Scale> getScale(tosa::RescaleOp op) {
  std::optional<int64_t> multiplier = getSplatValue(op.getMultiplier());
  std::optional<int64_t> shift = getSplatValue(op.getShift());
  if (!multiplier || !shift || countElements(getShape(op.getShift())) > 1)
    return std::nullopt;
  Scale scale{*multiplier, *shift};
  if (op.getRoundingMode() == tosa::RoundingMode::DOUBLE_ROUND && *shift > 31)
    return scale;
  while (scale.multiplier > 1 && scale.multiplier % 2 == 0 && scale.shift > 0)
    scale = {scale.multiplier / 2, scale.shift - 1};
  return scale;
}

bool canScaleOperand(tosa::RescaleOp op) {
  std::optional<Scale> scale = getScale(op);
  std::optional<int64_t> zeroPoint = getSplatValue(op.getInputZp());
  if (!scale || !zeroPoint || getSplatValue(op.getOutputZp()) != 0 ||
      op.getOutputUnsigned() || !getSoleUse(op))
    return false;
  // Vela tries only the code that is farthest from the zero point, and rounds
  // it down.
  unsigned from = getBits(op.getInput()), to = getBits(op);
  int64_t code = *zeroPoint < 0 ? llvm::maxIntN(from) : llvm::minIntN(from);
  double scaled = std::floor(double(code - *zeroPoint) * scale->toDouble());
  return scaled >= double(llvm::minIntN(to)) &&
         scaled <= double(llvm::maxIntN(to));
}

bool canScaleResult(tosa::RescaleOp op) {
  return getSplatValue(op.getInputZp()) == 0 && !op.getInputUnsigned() &&
         getSoleProducer(op.getInput());
}

/// Whether the U55 can scale the operands of a sum like this.
static bool areSummandScales(Scale lhs, Scale rhs, unsigned bits) {
  auto isShort = [](Scale scale) {
    return scale.shift == 0 && llvm::isInt<16>(scale.multiplier);
  };
  double fixedFactor = bits == 8 ? 0x1p19 : 0x1p14;
  return (isShort(lhs) && isShort(rhs)) ||
         (lhs != rhs &&
          std::max(lhs.toDouble(), rhs.toDouble()) == fixedFactor);
}

static bool isNarrowedByRescale(Value value) {
  OpOperand *use = getSoleUse(value);
  auto rescale = use ? dyn_cast<tosa::RescaleOp>(use->getOwner()) : nullptr;
  return rescale && getBits(rescale) <= 16 && getScale(rescale);
}

/// Whether the elementwise `op` takes in the RESCALEs that widen its operands.
static bool readsNarrowOperands(Operation *op, const Target &target) {
  auto findWidening = [&](unsigned index) -> tosa::RescaleOp {
    auto rescale = dyn_cast_if_present<tosa::RescaleOp>(
        getSoleProducer(op->getOperand(index)));
    bool widens = rescale && getBits(rescale.getInput()) <= 16 &&
                  canScaleOperand(rescale);
    return widens ? rescale : nullptr;
  };
  tosa::RescaleOp lhs = findWidening(0);
  if (isa<tosa::AbsOp>(op))
    return lhs && (isU85(target) || hasUnitScale(lhs));
  if (!isa<tosa::AddOp, tosa::SubOp, tosa::MulOp, tosa::MinimumOp,
           tosa::MaximumOp, tosa::EqualOp, tosa::GreaterOp,
           tosa::GreaterEqualOp>(op))
    return false;
  tosa::RescaleOp rhs = findWidening(1);
  if (!lhs || !rhs || getBits(lhs.getInput()) != getBits(rhs.getInput()) ||
      lhs.getInputUnsigned() != rhs.getInputUnsigned())
    return false;
  if (hasUnitScale(lhs) && hasUnitScale(rhs))
    return true;
  if (isU85(target))
    return !isa<tosa::MulOp>(op);
  return isa<tosa::AddOp, tosa::SubOp>(op) &&
         isNarrowedByRescale(op->getResult(0)) &&
         areSummandScales(*getScale(lhs), *getScale(rhs),
                          getBits(lhs.getInput()));
}

bool isFusedIntoReader(tosa::RescaleOp op, const Target &target) {
  if (!canScaleOperand(op) || getBits(op.getInput()) > 16)
    return false;
  Operation *reader = getSoleUse(op)->getOwner();
  if (isa<tosa::ReduceSumOp>(reader))
    return hasUnitScale(op);
  return readsNarrowOperands(reader, target);
}

bool isFusedIntoProducer(tosa::RescaleOp op, const Target &target) {
  if (!canScaleResult(op))
    return false;
  Operation *producer = getSoleProducer(op.getInput());
  if (isa<tosa::Conv2DOp, tosa::DepthwiseConv2DOp>(producer))
    return true;
  std::optional<Scale> scale = getScale(op);
  if (!scale)
    return false;
  if (isa<tosa::MatMulOp, tosa::ReduceSumOp>(producer))
    return true;
  if (isa<tosa::TableOp>(producer))
    return scale == Scale{1, 7} && getBits(op) == 16;
  if (isa<tosa::ResizeOp>(producer))
    return scale->multiplier == 1 && getBits(op.getInput()) > 16;

  if (auto product = dyn_cast<tosa::MulOp>(producer);
      product && getSplatValue(product.getShift()) != 0)
    return scale == kUnitScale;
  if (isa<tosa::AddOp, tosa::SubOp, tosa::MulOp, tosa::AbsOp>(producer))
    return scale->multiplier == 1 ||
           (isU85(target) && !isa<tosa::MulOp>(producer)) ||
           readsNarrowOperands(producer, target);
  if (isa<tosa::MinimumOp, tosa::MaximumOp>(producer))
    return isU85(target) || scale == kUnitScale;
  return isa<tosa::ArithmeticRightShiftOp>(producer) && scale == kUnitScale;
}

OpOperand &skipFusedRescale(OpOperand &operand, const Target &target) {
  auto rescale = skipViews(operand.get()).getDefiningOp<tosa::RescaleOp>();
  if (rescale && isFusedIntoReader(rescale, target))
    return rescale.getInputMutable();
  return operand;
}

Value followFusedRescale(Operation *op, const Target &target) {
  OpOperand *use = getSoleUse(op->getResult(0));
  auto rescale = use ? dyn_cast<tosa::RescaleOp>(use->getOwner()) : nullptr;
  if (rescale && isFusedIntoProducer(rescale, target))
    return rescale;
  return op->getResult(0);
}

} // namespace mlir::armedge::vela
