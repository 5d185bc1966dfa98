#include "ConvolveUnsigned.h"
#include "Recipes/TosaExpr.h"
#include "TosaForVela/Utils/Fusion.h"

#include <cmath>

namespace mlir::armedge {

/// The RESCALE that only flips the top bit of an input, for `op` alone.
static tosa::RescaleOp findSignChange(tosa::Conv2DOp op) {
  auto flip = dyn_cast_if_present<tosa::RescaleOp>(
      vela::getSoleProducer(op.getInput()));
  if (!flip || !flip.getInputUnsigned() || getBits(flip) != 8 ||
      getBits(flip.getInput()) != 8 || !vela::hasUnitScale(flip))
    return nullptr;
  Value frame = vela::skipViews(flip.getInput());
  std::optional<int64_t> before = vela::getSplatValue(flip.getInputZp());
  std::optional<int64_t> after = vela::getSplatValue(flip.getOutputZp());
  bool isExact = before && after && uint8_t(*before) == *after + 128 &&
                 after == vela::getSplatValue(op.getInputZp());
  return isExact && isa<BlockArgument>(frame) && vela::getSoleUse(frame)
             ? flip
             : nullptr;
}

void convolveUnsigned(tosa::Conv2DOp op, TosaBuilder &tosa) {
  tosa::RescaleOp flip = findSignChange(op);
  auto last = op->hasOneUse() ? dyn_cast<tosa::RescaleOp>(*op->user_begin())
                              : tosa::RescaleOp();
  // TOSA has no 4-bit weights for int16.
  if (!isLikeU55(tosa.target) || !flip || !last || getBits(last) > 16 ||
      last.getOutputUnsigned() || getBits(op.getWeight()) != 8)
    return;
  int64_t zeroPoint = *vela::getSplatValue(flip.getOutputZp());
  std::optional<int64_t> resultZero = vela::getSplatValue(last.getOutputZp());
  HostTensor bias = getConstantData(op.getBias());
  HostTensor multipliers = getConstantData(last.getMultiplier());
  HostTensor shifts = getConstantData(last.getShift());
  if (zeroPoint == 0 || !resultZero || !bias || !multipliers || !shifts)
    return;

  tosa.builder.setInsertionPoint(last);
  tosa.location = flip.getLoc();
  Encoding pixels{tosa.getIntegerType(8), 1, zeroPoint + 128,
                  /*isUnsigned=*/true};
  Encoding wide = tosa.symmetric(16);
  Value frame = tosa.reshape(flip.getInput(), getShape(op.getInput()));
  Value image = rescaleBy(tosa, {frame, pixels}, 1, wide).value;

  tosa.location = op.getLoc();
  Type int48 = tosa.getIntegerType(48);
  Value wideBias = tosa.constant(bias, int48);
  Value zero = tosa.scalar(0, wide.storage);
  Value sums = tosa.create<tosa::Conv2DOp>(
      getShape(op), int48, image, op.getWeight(), wideBias, zero,
      op.getWeightZp(), op.getPad(), op.getStride(), op.getDilation(), int48);
  SmallVector<double> factors;
  for (int64_t index : llvm::seq(multipliers.getNumElements()))
    factors.push_back(std::ldexp(multipliers.getElement(index),
                                 -int(shifts.getElement(index))));
  last.replaceAllUsesWith(
      rescaleBy(tosa, {sums, {int48}}, factors,
                {getElementTypeOrSelf(last.getType()), 1, *resultZero})
          .value);
}

} // namespace mlir::armedge
