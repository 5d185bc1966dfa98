#include "Recipes/Integer.h"
#include "Recipes/Arithmetic.h"
#include "Recipes/Bounds.h"
#include "Recipes/Fusion.h"
#include "Recipes/Table.h"

namespace mlir::armedge {

Term toInt32(TosaBuilder &tosa, const Coded &input) {
  Type int32 = tosa.getIntegerType(32);
  if (HostTensor data = getConstantData(input.value))
    return {tosa, tosa.constant(input.encoding.isUnsigned ? data.cast(DType::U8)
                                                          : data,
                                int32)};
  if (input.encoding.getBits() == 1)
    return {tosa,
            tosa.create<tosa::CastOp>(input.getShape(), int32, input.value)};
  return {tosa, widenAlone(tosa, input).value};
}

static Term shiftRight(Term x, Term amount, bool round) {
  TosaBuilder &tosa = x.getBuilder();
  Value whole =
      tosa.broadcast(x, *broadcastShapes(getShape(x), getShape(amount)));
  return x.with(
      tosa.binary<tosa::ArithmeticRightShiftOp>(whole, amount, round));
}

Term shiftAndRound(Term x, Term amount) {
  return shiftRight(x, amount, /*round=*/true);
}

/// Whether there is room to add or subtract 2^30.
static bool hasSpareBit(Term x) { return findBound(x) < 0x1p30; }

/// By 0 to 31 bits.
static Term shiftAndFloor(Term x, Term amount) {
  if (!x.getBuilder().target.isEthosU())
    return shiftRight(x, amount, /*round=*/false);
  // Taking half a step off turns rounding into flooring.
  Term half = min(amount, 1) << max(amount - 1, 0);
  Term raised = hasSpareBit(x) ? x : max(x, half + INT32_MIN);
  return shiftAndRound(raised - half, amount);
}

/// The signed number that the lowest `bits` of `x` form.
static Term keepLowBits(Term x, int64_t bits) {
  if (findBound(x) <= llvm::maxIntN(bits))
    return x;
  Term periods = shiftAndRound(x, x.with(bits));
  if (hasSpareBit(x))
    return x - (periods << bits);
  // The nearest whole period may be 2^31, so it goes in halves.
  Term half = periods << bits - 1;
  return x - half - half;
}

Coded wrapTo(Term term, const Encoding &to) {
  if (to.getBits() == 32)
    return {term, to};
  TosaBuilder &tosa = term.getBuilder();
  // The U55 and U65 saturate where a CAST should wrap. On the U85, it stops
  // wrapping once Vela has fused a rescale into it.
  if (tosa.target.isEthosU()) {
    Coded low{keepLowBits(term, to.getBits()), {tosa.getIntegerType(32)}};
    return {rescale(tosa, low, {to.storage}).value, to};
  }
  return {tosa.create<tosa::CastOp>(getShape(term), to.storage, Value(term)),
          to};
}

Term multiplyLowBits(Term x, Term y, int64_t bits) {
  if (bits > 16 || findBound(x) * findBound(y) <= INT32_MAX)
    return x * y;
  Term first = keepLowBits(x, 16);
  return first * (Value(x) == Value(y) ? first : keepLowBits(y, 16));
}

/// 0 for a negative number, which has no leading zeros, and otherwise 1.
static Term isNonNegative(Term x) {
  return shiftAndRound(x.apply<tosa::ClzOp>() + 15, x.with(5));
}

Term resolveIndices(Term indices, int64_t size) {
  int64_t last = size - 1;
  if (!isLikeU55(indices.getBuilder().target) || getConstantData(indices))
    return limit(indices - limit(indices, -1, 0) * size, 0, last);
  // The U55 is not known to have MIN and MAX for int32.
  auto rectify = [](Term x) { return x * isNonNegative(x); };
  Term fromStart = rectify(indices + (1 - isNonNegative(indices)) * size);
  return last - rectify(last - fromStart);
}

/// `x * factor`, rounded, for a positive factor below 2^30.
static Term multiplyByReal(Term x, double factor) {
  int shift = std::min(30 - std::ilogb(factor), 62);
  double multiplier =
      std::min<double>(std::round(std::ldexp(factor, shift)), INT32_MAX);
  return x.with(
      multiplyByFixedPoint(x.getBuilder(), x, int64_t(multiplier), shift));
}

Term truncateCodes(TosaBuilder &tosa, const Coded &input) {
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
  Term codes(tosa, widenAlone(tosa, input).value);
  Term size = multiplyByReal(abs(codes), from.scale * unit);
  Term whole = shiftAndRound(size - std::floor((0.5 - slack) * unit),
                             size.with(fractionBits));
  return whole * limit(codes, -1, 1);
}

Term getOrdering(Term x, Term y) {
  if (getConstantData(x) && !getConstantData(y))
    return 0 - getOrdering(y, x);
  // The plain difference could overflow.
  Term below = max(y, INT32_MIN + 1) - 1, above = min(y, INT32_MAX - 1) + 1;
  return limit(x, below, above) - y;
}

/// `x` with its lowest `bits` cleared.
static Term clearLowBits(Term x, int64_t bits) {
  return bits == 0 ? x : shiftAndFloor(x, x.with(bits)) << bits;
}

/// Adds up what `x` holds in each run of set bits of `mask`.
static Term keepBits(Term x, uint32_t mask) {
  std::optional<Term> total;
  while (mask != 0) {
    int low = llvm::countr_zero(mask),
        high = low + llvm::countr_one(mask >> low);
    Term run = clearLowBits(x, low);
    if (high < 32)
      run = run - clearLowBits(x, high);
    total = total ? *total + run : run;
    mask &= ~llvm::maskTrailingOnes<uint32_t>(high);
  }
  return total ? *total : x * 0;
}

/// `x & y` by arithmetic alone.
static Term intersectBits(Term x, Term y, int64_t bits) {
  if (x.getUniformValue())
    std::swap(x, y);
  if (std::optional<double> mask = y.getUniformValue())
    return keepBits(x, int32_t(*mask)) + y * 0;
  auto popBit = [](Term &value) {
    Term rest = shiftAndFloor(value, value.with(1));
    return std::exchange(value, rest) - (rest << 1);
  };
  std::optional<Term> total;
  for (int64_t bit = 0; bit < bits - 1; ++bit) {
    Term first = popBit(x), both = min(first, popBit(y)) << bit;
    total = total ? *total + both : both;
  }
  // What is left of each is its sign, as 0 or -1.
  return *total + (max(x, y) << bits - 1);
}

static Term combineBits(BinaryKind kind, Term x, Term y, int64_t bits) {
  TosaBuilder &tosa = x.getBuilder();
  if (tosa.target.limits.hasLogic)
    return x.with(kind == BinaryKind::bitwise_and
                      ? tosa.binary<tosa::BitwiseAndOp>(x, y)
                  : kind == BinaryKind::bitwise_or
                      ? tosa.binary<tosa::BitwiseOrOp>(x, y)
                      : tosa.binary<tosa::BitwiseXorOp>(x, y));
  Term both = intersectBits(x, y, bits);
  if (kind == BinaryKind::bitwise_and)
    return both;
  Term onlyFirst = x - both;
  return onlyFirst + (kind == BinaryKind::bitwise_or ? y : y - both);
}

/// In PyTorch, an amount that is negative, or `bits` or more, shifts all bits
/// out.
static Term shift(BinaryKind kind, Term x, Term amount, int64_t bits) {
  // Bits that a narrow type loses anyway must not overflow int32.
  int64_t most = bits - 1;
  Term valid = limit(amount, 0, most);
  Term isOutside = abs(limit(amount, -1, bits) - valid);
  if (kind == BinaryKind::shift_left)
    return x * (1 - isOutside) << valid;
  return shiftAndFloor(x, max(valid, isOutside * most));
}

static Term getQuotient(Term x, Term y) {
  TosaBuilder &tosa = x.getBuilder();
  if (tosa.target.limits.hasLogic)
    return x.with(tosa.binary<tosa::IntDivOp>(x, y));
  // The rounded quotient is right or one too far from 0, as its remainder
  // shows. Its product with the divisor could overflow, so that lacks one step.
  double divisor = std::abs(*y.getUniformValue());
  Term sign = limit(x, -1, 1), rounded = multiplyByReal(x, 1 / divisor);
  Term fewer = rounded - sign, rest = x - sign * divisor;
  Term remainder = rest - fewer * divisor;
  return (rounded + limit(remainder * sign, -1, 0) * sign) * limit(y, -1, 1);
}

static Term divide(BinaryKind kind, Term x, Term y) {
  Term quotient = getQuotient(x, y), remainder = x - quotient * y;
  if (kind == BinaryKind::fmod)
    return remainder;
  if (kind != BinaryKind::floor_div && kind != BinaryKind::remainder)
    return quotient;
  Term step = min(limit(remainder, -1, 1) * limit(y, -1, 1), 0);
  return kind == BinaryKind::floor_div ? quotient + step : remainder - step * y;
}

Term applyIntegerBinary(BinaryKind kind, Term x, Term y, int64_t bits) {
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
    return raise(x, *y.getUniformValue(), [&](Term first, Term second) {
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

Term foldAlong(Term term, int64_t axis,
               function_ref<Term(Term, Term)> combine) {
  int64_t length = getShape(term)[axis], half = length / 2;
  if (length == 1)
    return term;
  auto take = [&](int64_t first, int64_t count) {
    return term.with(term.getBuilder().slice(term, axis, {first, count, 1}));
  };
  Term front = take(0, half);
  Term folded = foldAlong(combine(front, take(half, half)), axis, combine);
  return length % 2 ? combine(folded, take(length - 1, 1)) : folded;
}

Term accumulateAlong(Term term, int64_t axis) {
  TosaBuilder &tosa = term.getBuilder();
  int64_t length = getShape(term)[axis];
  // Each step doubles the number of elements that a sum covers.
  for (int64_t span = 1; span < length; span *= 2) {
    Value finished = tosa.slice(term, axis, {0, span, 1});
    Term earlier = term.with(tosa.slice(term, axis, {0, length - span, 1}));
    Term later = term.with(tosa.slice(term, axis, {span, length - span, 1}));
    term = term.with(tosa.concat({finished, earlier + later}, axis));
  }
  return term;
}

} // namespace mlir::armedge
