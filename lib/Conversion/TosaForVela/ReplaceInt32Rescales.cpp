#include "TosaForVela/Utils/Workaround.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_REPLACEINT32RESCALESPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

/// Returns the scale as written, for a RESCALE with one 32-bit multiplier.
std::optional<Scale> getWrittenScale(tosa::RescaleOp op) {
  std::optional<int64_t> multiplier = getSplatValue(op.getMultiplier());
  std::optional<int64_t> shift = getSplatValue(op.getShift());
  if (!multiplier || !shift || !op.getScale32() || *shift < kLeastShift ||
      *shift > kMostShift)
    return std::nullopt;
  return Scale{*multiplier, *shift};
}

/// One RESCALE in place of `op` and the widening shift in front of it, which
/// Vela can fuse into the op that follows. Null if there is no such shift.
Value mergeWithShift(Rebuilder &tosa, tosa::RescaleOp op, Scale scale) {
  auto widening = op.getInput().getDefiningOp<tosa::RescaleOp>();
  std::optional<Scale> first =
      widening ? getWrittenScale(widening) : std::nullopt;
  if (!first || getBits(widening.getInput()) == 32 ||
      !llvm::isPowerOf2_64(first->multiplier))
    return nullptr;
  int64_t leftShift = llvm::Log2_64(first->multiplier) - first->shift;
  if (leftShift < 0 || scale.shift - leftShift < kLeastShift)
    return nullptr;
  Value multiplier = tosa.scalar(scale.multiplier, tosa.getIntegerType(32));
  Value shift = tosa.scalar(scale.shift - leftShift, tosa.getIntegerType(8));
  tosa::RescaleOp merged = tosa.rescaleLike(widening, widening.getInput());
  merged.getMultiplierMutable().set(multiplier);
  merged.getShiftMutable().set(shift);
  merged.setPerChannel(false);
  merged.setRoundingMode(op.getRoundingMode());
  return merged;
}

Value multiplyExactly(Rebuilder &tosa, tosa::RescaleOp op, Scale scale) {
  Value input = op.getInput();
  bool roundsTwice = scale.shift > 31 &&
                     op.getRoundingMode() == tosa::RoundingMode::DOUBLE_ROUND;
  Value product = tosa.multiply(input, tosa.scalarLike(scale.multiplier, input),
                                roundsTwice ? 31 : scale.shift);
  if (!roundsTwice)
    return product;
  // The second rounding takes a tie away from zero, so a negative loses 1.
  Value sign = tosa.shiftRight(input, 31, /*round=*/false);
  Value biased = tosa.binary<tosa::AddOp>(product, sign);
  return tosa.shiftRight(biased, scale.shift - 31, /*round=*/true);
}

LogicalResult replaceInt32Rescale(tosa::RescaleOp op, Rebuilder &tosa) {
  if (getBits(op.getInput()) != 32 || getBits(op) != 32)
    return tosa.decline("not from int32 to int32");
  std::optional<Scale> scale = getWrittenScale(op);
  if (!scale)
    return tosa.decline("not one 32-bit multiplier");
  Value merged = mergeWithShift(tosa, op, *scale);
  return tosa.replaceWith(merged ? merged : multiplyExactly(tosa, op, *scale));
}

struct ReplaceInt32RescalesPass
    : WorkaroundPass<
          impl::ReplaceInt32RescalesPassBase<ReplaceInt32RescalesPass>,
          replaceInt32Rescale> {
  using WorkaroundPass::WorkaroundPass;
};

} // namespace
} // namespace vela

} // namespace mlir::armedge
