#include "Recipes/Integer.h"
#include "TosaForVela/Utils/Workaround.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_EMULATEARITHMETICPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

Value halveUp(Rebuilder &tosa, Value value) {
  return tosa.shiftRight(value, 1, /*round=*/true);
}

Value halveDown(Rebuilder &tosa, Value value) {
  return tosa.binary<tosa::SubOp>(value, halveUp(tosa, value));
}

/// Vela rounds a product twice if its shift is above 31. Long multiplication in
/// digits of 16 bits stays within int32, and rounds once.
LogicalResult emulateLongShift(tosa::MulOp op, Rebuilder &tosa) {
  int64_t shift = getSplatValue(op.getShift()).value_or(0);
  if (shift <= 31 || shift > 63 || getBits(op.getInput1()) != 32)
    return tosa.decline("is rounded once");
  auto add = [&](Value lhs, Value rhs) {
    return tosa.binary<tosa::AddOp>(lhs, rhs);
  };
  Digits lhs = splitDigits({tosa, op.getInput1()}, 16);
  Digits rhs = splitDigits({tosa, op.getInput2()}, 16);
  Value middle =
      tosa.shiftRight(tosa.multiply(lhs.low, rhs.low), 16, /*round=*/false);
  middle = add(middle, tosa.multiply(lhs.high, rhs.low));
  middle = add(middle, tosa.multiply(lhs.low, rhs.high));
  Value top = tosa.shiftRight(middle, 16, /*round=*/shift == 32);
  top = add(top, tosa.multiply(lhs.high, rhs.high));
  if (shift > 32)
    top = tosa.shiftRight(top, shift - 32, /*round=*/true);
  return tosa.replaceWith(top);
}

/// A shift that rounds gives the floor if half a step is subtracted first. That
/// could overflow, so the first bit goes by a subtraction that cannot.
LogicalResult emulateFloorShift(tosa::ArithmeticRightShiftOp op,
                                Rebuilder &tosa) {
  if (isU85(tosa.target))
    return failure();
  if (op.getRound() || getBits(op) != 32)
    return tosa.decline("not a floor of int32");
  Value input = op.getInput1(), amount = op.getInput2();
  std::optional<int64_t> known = getSplatValue(amount);
  Value halved, rest, halfStep;
  if (known && *known >= 1 && *known < 32 && getShape(input) == getShape(op)) {
    halved = halveDown(tosa, input);
    rest = tosa.scalarLike(*known - 1, input);
    halfStep = tosa.scalarLike((int64_t(1) << *known) >> 2, input);
  } else {
    Value one = tosa.scalarLike(1, amount);
    Value first = tosa.binary<tosa::MinimumOp>(amount, one);
    halved = tosa.binary<tosa::SubOp>(
        input, tosa.multiply(halveUp(tosa, input), first));
    rest = tosa.binary<tosa::SubOp>(amount, first);
    halfStep =
        halveDown(tosa, tosa.binary<tosa::LogicalLeftShiftOp>(one, rest));
  }
  Value lowered = tosa.binary<tosa::SubOp>(halved, halfStep);
  return tosa.replaceWith(
      tosa.binary<tosa::ArithmeticRightShiftOp>(lowered, rest, /*round=*/true));
}

LogicalResult emulateWrappingCast(tosa::CastOp op, Rebuilder &tosa) {
  if (isU85(tosa.target))
    return failure();
  Value value = op.getInput();
  Type narrow = getElementTypeOrSelf(op.getType());
  unsigned bits = getBits(op);
  if (!narrow.isInteger() || !getElementTypeOrSelf(value).isInteger() ||
      bits == 1 || bits >= getBits(value))
    return tosa.decline("does not narrow an integer");
  Encoding int32{tosa.getIntegerType(32)};
  if (getBits(value) < 32)
    value = tosa.castTo(value, int32.storage);
  value = splitDigits({tosa, value}, bits).low;
  return tosa.replaceWith(rescale(tosa, {value, int32}, {narrow}).value);
}

struct EmulateArithmeticPass
    : WorkaroundPass<impl::EmulateArithmeticPassBase<EmulateArithmeticPass>,
                     emulateLongShift, emulateFloorShift, emulateWrappingCast> {
  using WorkaroundPass::WorkaroundPass;
};

} // namespace
} // namespace vela

} // namespace mlir::armedge
