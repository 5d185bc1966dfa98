#include "Recipes/Integer.h"
#include "TosaForVela/Utils/Graph.h"
#include "TosaForVela/Utils/Workaround.h"
#include "armedge/Conversion/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_EMULATEARITHMETICPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

Value shiftAndRound(Rebuilder &tosa, Value value, Value amount) {
  return tosa.binary<tosa::ArithmeticRightShiftOp>(value, amount,
                                                   /*round=*/true);
}

Value halveUp(Rebuilder &tosa, Value value) {
  return shiftAndRound(tosa, value, tosa.scalarLike(1, value));
}

Value halveDown(Rebuilder &tosa, Value value) {
  return tosa.binary<tosa::SubOp>(value, halveUp(tosa, value));
}

/// Vela rounds a product twice if its shift is above 31. Long multiplication in
/// digits of 16 bits stays within int32, and rounds once.
struct EmulateLongShift : Workaround<tosa::MulOp> {
  using Workaround::Workaround;

  LogicalResult matchAndRewrite(tosa::MulOp op,
                                PatternRewriter &rewriter) const override {
    int64_t shift = getSplatValue(op.getShift()).value_or(0);
    if (shift <= 31 || shift > 63 || getBits(op.getInput1()) != 32)
      return rewriter.notifyMatchFailure(op, "is rounded once");
    Rebuilder tosa(rewriter, op, target);
    auto add = [&](Value lhs, Value rhs) {
      return tosa.binary<tosa::AddOp>(lhs, rhs);
    };
    auto getCarry = [&](Value column, bool round) {
      return tosa.binary<tosa::ArithmeticRightShiftOp>(
          column, tosa.scalarLike(16, column), round);
    };
    Digits lhs = splitDigits({tosa, op.getInput1()}, 16);
    Digits rhs = splitDigits({tosa, op.getInput2()}, 16);
    Value middle = getCarry(tosa.multiply(lhs.low, rhs.low), /*round=*/false);
    middle = add(middle, tosa.multiply(lhs.high, rhs.low));
    middle = add(middle, tosa.multiply(lhs.low, rhs.high));
    Value top = getCarry(middle, /*round=*/shift == 32);
    top = add(top, tosa.multiply(lhs.high, rhs.high));
    if (shift > 32)
      top = shiftAndRound(tosa, top, tosa.scalarLike(shift - 32, top));
    rewriter.replaceOp(op, top);
    return success();
  }
};

/// A shift that rounds gives the floor if half a step is subtracted first. That
/// could overflow, so the first bit goes by a subtraction that cannot.
struct EmulateFloorShift : Workaround<tosa::ArithmeticRightShiftOp> {
  using Workaround::Workaround;

  LogicalResult matchAndRewrite(tosa::ArithmeticRightShiftOp op,
                                PatternRewriter &rewriter) const override {
    if (target.family == TargetFamily::U85)
      return failure();
    if (op.getRound() || getBits(op) != 32)
      return rewriter.notifyMatchFailure(op, "not a floor of int32");
    Rebuilder tosa(rewriter, op, target);
    Value input = op.getInput1(), amount = op.getInput2();
    std::optional<int64_t> known = getSplatValue(amount);
    Value halved, rest, halfStep;
    if (known && *known >= 1 && *known < 32 &&
        getShape(input) == getShape(op)) {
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
    rewriter.replaceOp(op, shiftAndRound(tosa, lowered, rest));
    return success();
  }
};

struct EmulateWrappingCast : Workaround<tosa::CastOp> {
  using Workaround::Workaround;

  LogicalResult matchAndRewrite(tosa::CastOp op,
                                PatternRewriter &rewriter) const override {
    if (target.family == TargetFamily::U85)
      return failure();
    Value value = op.getInput();
    Type narrow = getElementTypeOrSelf(op.getType());
    unsigned bits = getBits(op);
    if (!narrow.isInteger() || !getElementTypeOrSelf(value).isInteger() ||
        bits == 1 || bits >= getBits(value))
      return rewriter.notifyMatchFailure(op, "does not narrow an integer");
    Rebuilder tosa(rewriter, op, target);
    Type int32 = tosa.getIntegerType(32);
    if (getBits(value) < 32)
      value = tosa.create<tosa::CastOp>(getShape(op), int32, value);
    value = splitDigits({tosa, value}, bits).low;

    Value multiplier = tosa.scalar(1 << 30, int32);
    Value shift = tosa.scalar(30, tosa.getIntegerType(8));
    Value inputZero = tosa.scalar(0, int32);
    Value outputZero = tosa.scalar(0, narrow);
    rewriter.replaceOp(op, tosa.create<tosa::RescaleOp>(
                               getShape(op), narrow, value, multiplier, shift,
                               inputZero, outputZero, /*scale32=*/true,
                               tosa::RoundingMode::SINGLE_ROUND,
                               /*per_channel=*/false, /*input_unsigned=*/false,
                               /*output_unsigned=*/false));
    return success();
  }
};

} // namespace
} // namespace vela

namespace {
struct EmulateArithmeticPass
    : ReportingPass<impl::EmulateArithmeticPassBase<EmulateArithmeticPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return vela::workAround<vela::EmulateLongShift, vela::EmulateFloorShift,
                            vela::EmulateWrappingCast>(getOperation());
  }
};
} // namespace

} // namespace mlir::armedge
