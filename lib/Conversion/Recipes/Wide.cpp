#include "Recipes/Wide.h"
#include "Recipes/Arithmetic.h"
#include "Recipes/Integer.h"
#include "Recipes/Table.h"

namespace mlir::armedge {

/// How far a positive value can be shifted left and stay positive.
static TosaExpr getHeadroom(TosaExpr x) { return x.apply<tosa::ClzOp>() - 1; }

/// `function(m / 2^30)` as int16 that reaches `reach`, where `m`, which is
/// `value << shift`, lies between `lowest * 2^30` and 2^31. `lowest` is 1 or
/// 1/2, and the table spans a power of two, so that a shift gives its index.
static EncodedValue lookUpMantissa(TosaBuilder &tosa, Value value,
                                   TosaExpr shift, double lowest, double reach,
                                   function_ref<double(double)> function) {
  static constexpr double kCentre = 1.5;
  EncodedValue offset{(shift.with(value) << shift) - kCentre * 0x1p30,
                      tosa.symmetric(32, 0x1p-30)};
  EncodedValue index =
      rescale(tosa, offset, tosa.symmetric(16, (kCentre - lowest) * 0x1p-15));
  return lookUp(tosa, index, tosa.reaching(reach),
                [&](double x) { return function(kCentre + x); });
}

/// `2^(15 - shift) / input`, for an input with a scale of 1/32767.
static EncodedValue invertMantissa(TosaBuilder &tosa, const EncodedValue &input,
                                   TosaExpr shift) {
  // The input is m * 2^(15 - shift), nearly: its unit is 32767, not 2^15.
  static constexpr double kUnitError = INT16_MAX * 0x1p-15;
  return lookUpMantissa(tosa, input.value, shift, 1, 1,
                        [](double m) { return kUnitError / m; });
}

/// `lhs * inverse`, shifted right by `amount`, in int32.
static EncodedValue multiplyAndShift(TosaBuilder &tosa, const EncodedValue &lhs,
                                     const EncodedValue &inverse,
                                     TosaExpr amount) {
  Encoding products = inverse.encoding;
  products.scale *= lhs.encoding.scale;
  TosaExpr product(tosa, multiply(tosa, lhs, inverse, products).value);
  return {shiftAndRound(product, amount), products};
}

EncodedValue divideByWide(TosaBuilder &tosa, const EncodedValue &lhs,
                          const EncodedValue &rhs, const Encoding &to) {
  TosaExpr shift = getHeadroom({tosa, rhs.value});
  EncodedValue inverse = widen(tosa, invertMantissa(tosa, rhs, shift));
  EncodedValue quotient = multiplyAndShift(tosa, lhs, inverse, 16 - shift);
  quotient.encoding.scale *= 2;
  return rescale(tosa, quotient, to);
}

EncodedValue invertWide(TosaBuilder &tosa, const EncodedValue &input) {
  TosaExpr shift = getHeadroom({tosa, input.value});
  EncodedValue inverse = invertMantissa(tosa, input, shift);
  // The shift may be 16, and a shift to the right cannot be negative.
  EncodedValue doubled = widen(tosa, inverse, 2);
  EncodedValue result{shiftAndRound({tosa, doubled.value}, 16 - shift),
                      {doubled.encoding.storage, inverse.encoding.scale}};
  return rescale(tosa, result, inverse.encoding);
}

EncodedValue logWide(TosaBuilder &tosa, const EncodedValue &input,
                     double bound) {
  TosaExpr shift = getHeadroom({tosa, input.value});
  EncodedValue fraction = widenAlone(
      tosa, lookUpMantissa(tosa, input.value, shift, 1, std::numbers::ln2,
                           [](double m) { return std::log(m); }));
  // One doubling is as many codes as the table's whole range.
  TosaExpr whole = (15 - shift) * INT16_MAX;
  return rescale(tosa, fraction.with(whole + whole.with(fraction.value)),
                 tosa.reaching(std::log(bound + 1)));
}

EncodedValue logOfSquares(TosaExpr x, TosaExpr y) {
  TosaBuilder &tosa = x.getBuilder();
  x = abs(x);
  y = abs(y);
  TosaExpr shift = getHeadroom(x + y);
  auto square = [&](TosaExpr part) {
    TosaExpr raised = part << shift;
    return part.with(tosa.multiply(raised, raised, 31));
  };
  TosaExpr first = square(x);
  // The sum is at least an eighth of the table's reach, or else 0.
  EncodedValue mantissa =
      rescale(tosa, {first + square(y), tosa.symmetric(32, 0x1p31)},
              tosa.symmetric(16, 0x1p47));
  Encoding logs = tosa.symmetric(16, std::numbers::ln2 / 256);
  EncodedValue fraction = lookUp(tosa, mantissa, logs, [](double power) {
    return power > 0 ? std::log(power) : -INFINITY;
  });
  EncodedValue whole =
      rescale(tosa, {shift, tosa.symmetric(32)}, tosa.symmetric(16));
  whole.encoding.scale = 2 * std::numbers::ln2;
  return subtract(tosa, fraction, whole, logs);
}

/// A doubling takes 2^11 indices, so that int16 has room for 32.
static constexpr int64_t kDoublingBits = 11;

TosaExpr getLogarithmicIndex(TosaExpr codes, int64_t exponent) {
  TosaExpr shift = getHeadroom(codes);
  TosaExpr mantissa =
      shiftAndRound(codes << shift, codes.with(30 - kDoublingBits));
  // The mantissa's leading bit counts as one doubling.
  return mantissa + (29 - exponent - shift) * (1 << kDoublingBits);
}

double invertLogarithmicIndex(double index, int64_t exponent) {
  double doublings = std::ldexp(index, -kDoublingBits);
  double whole = std::floor(doublings);
  return std::ldexp(1 + doublings - whole, int(whole + exponent));
}

EncodedValue lookUpWide(TosaBuilder &tosa, const EncodedValue &input,
                        const Encoding &to,
                        function_ref<double(double)> function) {
  // The last entry is then at 2^31, and the code 0 saturates to the first.
  static constexpr int64_t kMiddle = 15;
  EncodedValue index{getLogarithmicIndex({tosa, input.value}, kMiddle),
                     tosa.symmetric(32)};
  SmallVector<double> entries{function(0)};
  for (int64_t at = INT16_MIN + kInt16TableStep; at <= -INT16_MIN;
       at += kInt16TableStep)
    entries.push_back(function(invertLogarithmicIndex(double(at), kMiddle) *
                               input.encoding.scale));
  return interpolate(tosa, index, entries, to);
}

/// The reciprocals of 256 codes all fit int16 with at least 7 significant bits.
static EncodedValue invertInt8(TosaBuilder &tosa, const EncodedValue &input) {
  double step = input.encoding.scale;
  bool hasNegatives = input.encoding.zeroPoint > input.encoding.getMinCode();
  return lookUp(tosa, input, tosa.reaching(1 / step), [&](double x) {
    if (hasNegatives)
      return std::abs(x) < step / 2 ? 0 : 1 / x;
    return 1 / std::max(x, step);
  });
}

EncodedValue divide(TosaBuilder &tosa, const EncodedValue &lhs,
                    const EncodedValue &rhs, const Encoding &to) {
  if (to.isFloat())
    return multiply(tosa, lhs,
                    rhs.with(tosa.unary<tosa::ReciprocalOp>(rhs.value)), to);
  if (rhs.encoding.getBits() == 8)
    return multiply(tosa, lhs, invertInt8(tosa, rhs), to);

  TosaExpr divisor(tosa, widenAlone(tosa, rhs).value);
  TosaExpr sign = isNegative(divisor, 16) * 2 + 1, size = divisor * sign;
  TosaExpr magnitude = size - isNegative(size, 16, /*zero=*/1);
  TosaExpr shift = getHeadroom(magnitude);
  EncodedValue inverse =
      widenAlone(tosa, lookUpMantissa(tosa, magnitude, shift, 1, 1,
                                      [](double m) { return 1 / m; }));
  inverse.value = tosa.multiply(inverse.value, sign);

  EncodedValue quotient = multiplyAndShift(tosa, lhs, inverse, 30 - shift);
  quotient.encoding.scale /= rhs.encoding.scale;
  return rescale(tosa, quotient, to);
}

std::pair<EncodedValue, EncodedValue>
factorInverseRoot(TosaBuilder &tosa, const EncodedValue &input) {
  // The shift is even, so that its root is a shift too. Half the headroom must
  // round down, which taking one more off the leading zeros does.
  TosaExpr zeros = TosaExpr(tosa, input.value).apply<tosa::ClzOp>();
  TosaExpr half = shiftAndRound(zeros - 2, zeros.with(1));
  EncodedValue mantissa =
      lookUpMantissa(tosa, input.value, half + half, 0.5, std::numbers::sqrt2,
                     [](double m) { return 1 / std::sqrt(m); });
  // The largest power, 2^15, saturates to one less.
  Value one = tosa.constant(HostTensor::filled(DType::I32, getShape(half), 1));
  double unit = 0x1p-15 / std::sqrt(input.encoding.scale);
  EncodedValue power{half.with(one) << half, tosa.symmetric(32, unit)};
  return {rescale(tosa, power, tosa.symmetric(16, unit)), mantissa};
}

} // namespace mlir::armedge
