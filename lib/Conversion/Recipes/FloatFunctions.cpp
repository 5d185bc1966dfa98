#include "Recipes/FloatFunctions.h"
#include <cmath>
#include <numbers>

namespace mlir::armedge {

using std::numbers::ln2;
using std::numbers::pi;

static TosaExpr exp(TosaExpr x) { return x.apply<tosa::ExpOp>(); }
static TosaExpr log(TosaExpr x) { return x.apply<tosa::LogOp>(); }
static TosaExpr tanh(TosaExpr x) { return x.apply<tosa::TanhOp>(); }
static TosaExpr erf(TosaExpr x) { return x.apply<tosa::ErfOp>(); }
static TosaExpr floor(TosaExpr x) { return x.apply<tosa::FloorOp>(); }
static TosaExpr sigmoid(TosaExpr x) { return x.apply<tosa::SigmoidOp>(); }
static TosaExpr sqrt(TosaExpr x) { return 1 / x.apply<tosa::RsqrtOp>(); }

/// `magnitude`, negated where `sign` is negative.
static TosaExpr withSignOf(TosaExpr sign, TosaExpr magnitude) {
  return choose(sign < 0, magnitude * -1, magnitude);
}

static TosaExpr trunc(TosaExpr x) { return withSignOf(x, floor(abs(x))); }

/// 1 for an odd whole number, and 0 for an even one.
static TosaExpr getParity(TosaExpr x) { return x - floor(x * 0.5) * 2; }

static TosaExpr roundToEven(TosaExpr x) {
  TosaExpr below = floor(x), fraction = x - below;
  TosaExpr tie =
      choose(isEqual(fraction, 0.5), below + getParity(below), below);
  return choose(fraction > 0.5, below + 1, tie);
}

/// Near 0, `exp(x) - 1` would cancel.
static TosaExpr expm1(TosaExpr x) {
  TosaExpr half = tanh(x * 0.5);
  return choose(abs(x) < 0.5, half * 2 / (1 - half), exp(x) - 1);
}

/// The quotient undoes the rounding of `1 + x`.
static TosaExpr log1p(TosaExpr x) {
  TosaExpr sum = x + 1, plain = log(sum);
  TosaExpr corrected = choose(isEqual(sum, 1), x, plain * (x / (sum - 1)));
  return choose(abs(x) < 0.5, corrected, plain);
}

static TosaExpr softplus(TosaExpr x) {
  return max(x, 0) + log1p(exp(abs(x) * -1));
}

/// The value lies from 0 to 1. Beyond tan(pi/8), it measures from the diagonal,
/// so that the Taylor series converges quickly.
static TosaExpr atanOfFraction(TosaExpr x) {
  TosaExpr isSteep = x > std::numbers::sqrt2 - 1;
  TosaExpr slope = choose(isSteep, (x - 1) / (x + 1), x);
  TosaExpr square = slope * slope, series = square * (1.0 / 15);
  for (int power = 13; power > 1; power -= 2)
    series = (1.0 / power - series) * square;
  TosaExpr angle = slope - series * slope;
  return choose(isSteep, angle + pi / 4, angle);
}

static TosaExpr atan2(TosaExpr y, TosaExpr x) {
  TosaExpr height = abs(y), width = abs(x), longer = max(height, width);
  TosaExpr angle = atanOfFraction(
      choose(isEqual(longer, 0), 0, min(height, width) / longer));
  angle = choose(height > width, pi / 2 - angle, angle);
  return withSignOf(y, choose(x < 0, pi - angle, angle));
}

static TosaExpr asinh(TosaExpr x) {
  TosaExpr size = abs(x), square = size * size;
  TosaExpr moderate = log1p(size + square / (sqrt(square + 1) + 1));
  return withSignOf(x, choose(size > 1e9, log(size) + ln2, moderate));
}

/// Winitzki's approximation, refined by Newton's method.
static TosaExpr erfinv(TosaExpr y) {
  static constexpr double kShape = 0.147;
  TosaExpr depth = log1p(y * y * -1), middle = depth * 0.5 + 2 / (pi * kShape);
  TosaExpr square = sqrt(middle * middle - depth / kShape) - middle;
  TosaExpr x = withSignOf(y, sqrt(max(square, 0)));
  for (int step = 0; step < 2; ++step)
    x = x - (erf(x) - y) * exp(x * x) / (2 * std::numbers::inv_sqrtpi);
  return choose(isEqual(abs(y), 1), y * INFINITY, x);
}

TosaExpr applyFloatUnary(UnaryKind kind, ArrayRef<double> coefficients,
                         TosaExpr x) {
  std::array<double, 3> padded{};
  llvm::copy(coefficients, padded.begin());
  auto [a, b, c] = padded;
  switch (kind) {
  case UnaryKind::abs:
    return abs(x);
  case UnaryKind::neg:
    return x * -1;
  case UnaryKind::sign:
    return choose(x > 0, 1, choose(x < 0, x.with(-1), 0));
  case UnaryKind::floor:
    return floor(x);
  case UnaryKind::ceil:
    return x.apply<tosa::CeilOp>();
  case UnaryKind::round:
    return roundToEven(x);
  case UnaryKind::trunc:
    return trunc(x);
  case UnaryKind::frac:
    return x - trunc(x);
  case UnaryKind::exp:
    return exp(x);
  case UnaryKind::exp2:
    return exp(x * ln2);
  case UnaryKind::expm1:
    return expm1(x);
  case UnaryKind::log:
    return log(x);
  case UnaryKind::log2:
    return log(x) / ln2;
  case UnaryKind::log10:
    return log(x) / std::numbers::ln10;
  case UnaryKind::log1p:
    return log1p(x);
  case UnaryKind::sqrt:
    return sqrt(x);
  case UnaryKind::rsqrt:
    return x.apply<tosa::RsqrtOp>();
  case UnaryKind::reciprocal:
    return x.apply<tosa::ReciprocalOp>();
  case UnaryKind::sin:
    return x.apply<tosa::SinOp>();
  case UnaryKind::cos:
    return x.apply<tosa::CosOp>();
  case UnaryKind::tan: {
    TosaExpr sine = x.apply<tosa::SinOp>();
    return sine / x.apply<tosa::CosOp>();
  }
  case UnaryKind::asin:
    return atan2(x, sqrt((1 - x) * (x + 1)));
  case UnaryKind::acos:
    return atan2(sqrt((1 - x) * (x + 1)), x);
  case UnaryKind::atan:
    return atan2(x, x.with(1));
  case UnaryKind::sinh:
    return (expm1(x) - expm1(x * -1)) * 0.5;
  case UnaryKind::cosh:
    return (exp(x) + exp(x * -1)) * 0.5;
  case UnaryKind::tanh:
    return tanh(x);
  case UnaryKind::asinh:
    return asinh(x);
  case UnaryKind::acosh:
    return log(x + sqrt(x - 1) * sqrt(x + 1));
  case UnaryKind::atanh:
    return (log1p(x) - log1p(x * -1)) * 0.5;
  case UnaryKind::erf:
    return erf(x);
  case UnaryKind::erfc:
    return 1 - erf(x);
  case UnaryKind::erfinv:
    return erfinv(x);
  case UnaryKind::sigmoid:
    return sigmoid(x);
  case UnaryKind::logit: {
    // Where the bounds cross, PyTorch still asks first for the lower one.
    TosaExpr p = a < 0      ? x
                 : a <= 0.5 ? limit(x, a, 1 - a)
                            : choose(x < a, a, min(x, 1 - a));
    return log(p / (1 - p));
  }
  case UnaryKind::log_sigmoid:
    return softplus(x * -1) * -1;
  case UnaryKind::silu:
    return x * sigmoid(x);
  case UnaryKind::gelu:
    return x * (erf(x / std::numbers::sqrt2) * 0.5 + 0.5);
  case UnaryKind::gelu_tanh:
    return x * sigmoid((x * x * 0.044715 + 1) * x * std::sqrt(8 / pi));
  case UnaryKind::mish:
    return x * tanh(softplus(x));
  case UnaryKind::softplus: {
    TosaExpr scaled = x * a;
    return choose(scaled > b, x, softplus(scaled) / a);
  }
  case UnaryKind::elu:
    return choose(x > 0, x, expm1(x * c) * a) * b;
  case UnaryKind::leaky_relu:
    return choose(x > 0, x, x * a);
  case UnaryKind::hardsigmoid:
    return limit(x + 3, 0, 6) / 6;
  case UnaryKind::hardswish:
    return x * limit(x + 3, 0, 6) / 6;
  case UnaryKind::hardshrink:
    return choose(a >= abs(x), 0, x);
  case UnaryKind::softshrink:
    return x - limit(x, -a, a);
  case UnaryKind::threshold:
    return choose(a >= x, b, x);
  case UnaryKind::isnan:
    return isEqual(x, x).apply<tosa::LogicalNotOp>();
  case UnaryKind::isinf:
    return isEqual(abs(x), INFINITY);
  case UnaryKind::bitwise_not:
    break;
  }
  llvm_unreachable("the verifier allows no bitwise op on floats");
}

/// The product with a reciprocal may fall on the wrong side of a whole number,
/// which the remainder shows.
static TosaExpr divideAndFloor(TosaExpr x, TosaExpr y) {
  TosaExpr quotient = floor(x / y);
  TosaExpr remainder = withSignOf(y, x - quotient * y);
  return choose(remainder < 0, quotient - 1,
                choose(remainder >= abs(y), quotient + 1, quotient));
}

static TosaExpr divideAndTruncate(TosaExpr x, TosaExpr y) {
  return withSignOf(x, withSignOf(y, divideAndFloor(abs(x), abs(y))));
}

/// TOSA's own POW is undefined for a base that is not positive.
static TosaExpr raiseToReal(TosaExpr x, TosaExpr y) {
  std::optional<double> power = y.getUniformValue();
  if (power == 0.5)
    return sqrt(x);
  if (power && std::abs(*power) >= 1 && std::abs(*power) <= 4 &&
      *power == int(*power)) {
    TosaExpr product = raise(x, std::abs(*power));
    return *power < 0 ? 1 / product : product;
  }
  TosaExpr size = exp(y * log(abs(x))), parity = getParity(y);
  TosaExpr ofNegative = choose(isEqual(parity, 0), size,
                               choose(isEqual(parity, 1), size * -1, NAN));
  return choose(isEqual(y, 0), 1, choose(x < 0, ofNegative, size));
}

TosaExpr applyFloatBinary(BinaryKind kind, TosaExpr x, TosaExpr y) {
  switch (kind) {
  case BinaryKind::add:
    return x + y;
  case BinaryKind::sub:
    return x - y;
  case BinaryKind::mul:
    return x * y;
  case BinaryKind::div:
    return x / y;
  case BinaryKind::floor_div:
    return divideAndFloor(x, y);
  case BinaryKind::trunc_div:
    return divideAndTruncate(x, y);
  case BinaryKind::remainder:
    return x - divideAndFloor(x, y) * y;
  case BinaryKind::fmod:
    return x - divideAndTruncate(x, y) * y;
  case BinaryKind::pow:
    return raiseToReal(x, y);
  case BinaryKind::atan2:
    return atan2(x, y);
  case BinaryKind::min:
    return min(x, y);
  default:
    return max(x, y);
  }
}

} // namespace mlir::armedge
