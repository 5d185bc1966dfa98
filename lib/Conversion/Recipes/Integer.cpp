#include "Recipes/Integer.h"
#include "Recipes/Arithmetic.h"
#include "Recipes/Bounds.h"
#include "Recipes/Table.h"

namespace mlir::armedge {

TosaExpr toInt32(TosaBuilder &tosa, const EncodedValue &input) {
  Type int32 = tosa.getIntegerType(32);
  if (HostTensor data = getConstantData(input.value))
    return {tosa, tosa.constant(input.encoding.isUnsigned ? data.cast(DType::U8)
                                                          : data,
                                int32)};
  if (input.encoding.getBits() == 1)
    return {tosa, tosa.castTo(input.value, int32)};
  return {tosa, widenAlone(tosa, input).value};
}

static TosaExpr shiftRight(TosaExpr x, TosaExpr amount, bool round) {
  TosaBuilder &tosa = x.getBuilder();
  Value whole =
      tosa.broadcast(x, *broadcastShapes(getShape(x), getShape(amount)));
  return x.with(
      tosa.binary<tosa::ArithmeticRightShiftOp>(whole, amount, round));
}

TosaExpr shiftAndRound(TosaExpr x, TosaExpr amount) {
  return shiftRight(x, amount, /*round=*/true);
}

TosaExpr isNegative(TosaExpr x, int64_t bits, double zero) {
  return shiftAndRound(x - (std::ldexp(1, bits - 1) + zero), x.with(bits));
}

/// Whether there is room to add or subtract 2^30.
static bool hasSpareBit(TosaExpr x) { return findBound(x) < 0x1p30; }

/// The amount is 0 to 31 bits.
static TosaExpr shiftAndFloor(TosaExpr x, TosaExpr amount) {
  if (!x.getBuilder().target.isEthosU())
    return shiftRight(x, amount, /*round=*/false);
  // Taking half a step off turns rounding into flooring.
  TosaExpr half = min(amount, 1) << max(amount - 1, 0);
  TosaExpr raised = hasSpareBit(x) ? x : max(x, half + INT32_MIN);
  return shiftAndRound(raised - half, amount);
}

Digits splitDigits(TosaExpr x, int64_t bits) {
  TosaExpr high = shiftAndRound(x, x.with(bits));
  // The high digit's worth may be 2^31, so it goes in halves.
  TosaExpr half = high << bits - 1;
  return {high, x - half - half};
}

/// Returns the lowest `bits` of `x` as a signed number.
static TosaExpr keepLowBits(TosaExpr x, int64_t bits) {
  if (findBound(x) <= llvm::maxIntN(bits))
    return x;
  if (hasSpareBit(x))
    return x - (shiftAndRound(x, x.with(bits)) << bits);
  return splitDigits(x, bits).low;
}

EncodedValue wrapTo(TosaExpr expr, const Encoding &to) {
  if (to.getBits() == 32)
    return {expr, to};
  TosaBuilder &tosa = expr.getBuilder();
  // The U55 and U65 saturate where a CAST should wrap. On the U85, it stops
  // wrapping once Vela has fused a rescale into it.
  if (tosa.target.isEthosU()) {
    EncodedValue low{keepLowBits(expr, to.getBits()),
                     {tosa.getIntegerType(32)}};
    return {rescale(tosa, low, {to.storage}).value, to};
  }
  return {tosa.castTo(expr, to.storage), to};
}

TosaExpr multiplyLowBits(TosaExpr x, TosaExpr y, int64_t bits) {
  if (bits > 16 || findBound(x) * findBound(y) <= INT32_MAX)
    return x * y;
  TosaExpr first = keepLowBits(x, 16);
  return first * (Value(x) == Value(y) ? first : keepLowBits(y, 16));
}

/// 0 for a negative number, which has no leading zeros, and otherwise 1.
static TosaExpr isNonNegative(TosaExpr x) {
  return shiftAndRound(x.apply<tosa::ClzOp>() + 15, x.with(5));
}

TosaExpr resolveIndices(TosaExpr indices, int64_t size) {
  int64_t last = size - 1;
  if (!isLikeU55(indices.getBuilder().target) || getConstantData(indices))
    return limit(indices - limit(indices, -1, 0) * size, 0, last);
  // The U55 is not known to have MIN and MAX for int32.
  auto rectify = [](TosaExpr x) { return x * isNonNegative(x); };
  TosaExpr fromStart = rectify(indices + (1 - isNonNegative(indices)) * size);
  return last - rectify(last - fromStart);
}

TosaExpr multiplyByReal(TosaExpr x, double factor) {
  int shift = std::min(30 - std::ilogb(factor), 62);
  double multiplier =
      std::min<double>(std::round(std::ldexp(factor, shift)), INT32_MAX);
  return x.with(
      multiplyByFixedPoint(x.getBuilder(), x, int64_t(multiplier), shift));
}

TosaExpr truncateCodes(TosaBuilder &tosa, const EncodedValue &input) {
  // A whole number may have been rounded to a code just short of it.
  const Encoding &from = input.encoding;
  double slack = std::min(from.scale / 2, 0.25);
  if (from.getBits() == 8 && from.getReach() < INT16_MAX)
    return toInt32(
        tosa, lookUp(tosa, input, {tosa.getIntegerType(16)}, [&](double x) {
          return std::trunc(x + std::copysign(slack, x));
        }));
  int fractionBits = std::min(29 - std::ilogb(from.getReach()), 24);
  double unit = std::ldexp(1, fractionBits);
  TosaExpr codes(tosa, widenAlone(tosa, input).value);
  TosaExpr size = multiplyByReal(abs(codes), from.scale * unit);
  TosaExpr whole = shiftAndRound(size - std::floor((0.5 - slack) * unit),
                                 size.with(fractionBits));
  return whole * limit(codes, -1, 1);
}

TosaExpr getOrdering(TosaExpr x, TosaExpr y) {
  if (getConstantData(x) && !getConstantData(y))
    return 0 - getOrdering(y, x);
  // The plain difference could overflow.
  TosaExpr below = max(y, INT32_MIN + 1) - 1, above = min(y, INT32_MAX - 1) + 1;
  return limit(x, below, above) - y;
}

/// `x` with its lowest `bits` cleared.
static TosaExpr clearLowBits(TosaExpr x, int64_t bits) {
  return bits == 0 ? x : shiftAndFloor(x, x.with(bits)) << bits;
}

/// Adds up what `x` holds in each run of set bits of `kept`.
static TosaExpr keepBits(TosaExpr x, uint32_t kept) {
  std::optional<TosaExpr> total;
  while (kept != 0) {
    int low = llvm::countr_zero(kept),
        high = low + llvm::countr_one(kept >> low);
    TosaExpr run = clearLowBits(x, low);
    if (high < 32)
      run = run - clearLowBits(x, high);
    total = total ? *total + run : run;
    kept &= ~llvm::maskTrailingOnes<uint32_t>(high);
  }
  return total ? *total : x * 0;
}

/// `x & y` by arithmetic alone.
static TosaExpr intersectBits(TosaExpr x, TosaExpr y, int64_t bits) {
  if (x.getUniformValue())
    std::swap(x, y);
  if (std::optional<double> kept = y.getUniformValue())
    return keepBits(x, int32_t(*kept)) + y * 0;
  auto popBit = [](TosaExpr &value) {
    TosaExpr rest = shiftAndFloor(value, value.with(1));
    return std::exchange(value, rest) - (rest << 1);
  };
  std::optional<TosaExpr> total;
  for (int64_t bit = 0; bit < bits - 1; ++bit) {
    TosaExpr first = popBit(x), both = min(first, popBit(y)) << bit;
    total = total ? *total + both : both;
  }
  // What is left of each is its sign, as 0 or -1.
  return *total + (max(x, y) << bits - 1);
}

static TosaExpr combineBits(BinaryKind kind, TosaExpr x, TosaExpr y,
                            int64_t bits) {
  TosaBuilder &tosa = x.getBuilder();
  if (tosa.target.limits.hasLogic)
    return x.with(kind == BinaryKind::bitwise_and
                      ? tosa.binary<tosa::BitwiseAndOp>(x, y)
                  : kind == BinaryKind::bitwise_or
                      ? tosa.binary<tosa::BitwiseOrOp>(x, y)
                      : tosa.binary<tosa::BitwiseXorOp>(x, y));
  TosaExpr both = intersectBits(x, y, bits);
  if (kind == BinaryKind::bitwise_and)
    return both;
  TosaExpr onlyFirst = x - both;
  return onlyFirst + (kind == BinaryKind::bitwise_or ? y : y - both);
}

/// In PyTorch, an amount that is negative, or `bits` or more, shifts all bits
/// out.
static TosaExpr shift(BinaryKind kind, TosaExpr x, TosaExpr amount,
                      int64_t bits) {
  // Bits that a narrow type loses anyway must not overflow int32.
  int64_t most = bits - 1;
  TosaExpr valid = limit(amount, 0, most);
  TosaExpr isOutside = abs(limit(amount, -1, bits) - valid);
  if (kind == BinaryKind::shift_left)
    return x * (1 - isOutside) << valid;
  return shiftAndFloor(x, max(valid, isOutside * most));
}

static TosaExpr getQuotient(TosaExpr x, TosaExpr y) {
  TosaBuilder &tosa = x.getBuilder();
  if (tosa.target.limits.hasLogic)
    return x.with(tosa.binary<tosa::IntDivOp>(x, y));
  // The rounded quotient is right or one too far from 0, as its remainder
  // shows. Its product with the divisor could overflow, so that lacks one step.
  double divisor = std::abs(*y.getUniformValue());
  TosaExpr sign = limit(x, -1, 1), rounded = multiplyByReal(x, 1 / divisor);
  TosaExpr fewer = rounded - sign, rest = x - sign * divisor;
  TosaExpr remainder = rest - fewer * divisor;
  return (rounded + limit(remainder * sign, -1, 0) * sign) * limit(y, -1, 1);
}

static TosaExpr divide(BinaryKind kind, TosaExpr x, TosaExpr y) {
  TosaExpr quotient = getQuotient(x, y), remainder = x - quotient * y;
  if (kind == BinaryKind::fmod)
    return remainder;
  if (kind != BinaryKind::floor_div && kind != BinaryKind::remainder)
    return quotient;
  TosaExpr step = min(limit(remainder, -1, 1) * limit(y, -1, 1), 0);
  return kind == BinaryKind::floor_div ? quotient + step : remainder - step * y;
}

TosaExpr applyIntegerBinary(BinaryKind kind, TosaExpr x, TosaExpr y,
                            int64_t bits) {
  switch (kind) {
  case BinaryKind::add:
    return x + y;
  case BinaryKind::sub:
    return x - y;
  case BinaryKind::mul:
    return x * y;
  case BinaryKind::min:
    return min(x, y);
  case BinaryKind::max:
    return max(x, y);
  case BinaryKind::pow:
    return raise(x, *y.getUniformValue(), [&](TosaExpr first, TosaExpr second) {
      return multiplyLowBits(first, second, bits);
    });
  case BinaryKind::bitwise_and:
  case BinaryKind::bitwise_or:
  case BinaryKind::bitwise_xor:
    return combineBits(kind, x, y, bits);
  case BinaryKind::shift_left:
  case BinaryKind::shift_right:
    return shift(kind, x, y, bits);
  default:
    return divide(kind, x, y);
  }
}

TosaExpr foldAlong(TosaExpr expr, int64_t axis,
                   function_ref<TosaExpr(TosaExpr, TosaExpr)> combine) {
  int64_t length = getShape(expr)[axis], half = length / 2;
  if (length == 1)
    return expr;
  auto take = [&](int64_t first, int64_t count) {
    return expr.with(expr.getBuilder().slice(expr, axis, {first, count, 1}));
  };
  TosaExpr front = take(0, half);
  TosaExpr folded = foldAlong(combine(front, take(half, half)), axis, combine);
  return length % 2 ? combine(folded, take(length - 1, 1)) : folded;
}

TosaExpr accumulateAlong(TosaExpr expr, int64_t axis) {
  TosaBuilder &tosa = expr.getBuilder();
  int64_t length = getShape(expr)[axis];
  // Each step doubles the number of elements that a sum covers.
  for (int64_t span = 1; span < length; span *= 2) {
    Value finished = tosa.slice(expr, axis, {0, span, 1});
    TosaExpr earlier = expr.with(tosa.slice(expr, axis, {0, length - span, 1}));
    TosaExpr later =
        expr.with(tosa.slice(expr, axis, {span, length - span, 1}));
    expr = expr.with(tosa.concat({finished, earlier + later}, axis));
  }
  return expr;
}

} // namespace mlir::armedge
