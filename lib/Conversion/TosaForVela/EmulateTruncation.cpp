#include "TosaForVela/Utils/Graph.h"
#include "TosaForVela/Utils/Workaround.h"
#include "armedge/Conversion/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_EMULATETRUNCATIONPASS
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

/// A shift that rounds gives the floor if half a step is subtracted first. That
/// could overflow, so the first bit goes by a subtraction that cannot.
struct EmulateFloorShift : Workaround<tosa::ArithmeticRightShiftOp> {
  using Workaround::Workaround;

  LogicalResult matchAndRewrite(tosa::ArithmeticRightShiftOp op,
                                PatternRewriter &rewriter) const override {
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
      halfStep = tosa.scalarLike((int64_t(1) << *known) / 4, input);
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

/// Subtracts the nearest multiple of the narrow type's size, in two halves
/// because the whole may be 2^31. What remains fits that type.
struct EmulateWrappingCast : Workaround<tosa::CastOp> {
  using Workaround::Workaround;

  LogicalResult matchAndRewrite(tosa::CastOp op,
                                PatternRewriter &rewriter) const override {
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
    Value turns = shiftAndRound(tosa, value, tosa.scalarLike(bits, value));
    Value half = tosa.multiply(turns, tosa.scalarLike(1 << (bits - 1), value));
    value =
        tosa.binary<tosa::SubOp>(tosa.binary<tosa::SubOp>(value, half), half);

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
struct EmulateTruncationPass
    : ReportingPass<impl::EmulateTruncationPassBase<EmulateTruncationPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    if (getTarget(getOperation()).family == TargetFamily::U85)
      return Change::Unchanged;
    return vela::workAround<vela::EmulateFloorShift, vela::EmulateWrappingCast>(
        getOperation());
  }
};
} // namespace

} // namespace mlir::armedge
