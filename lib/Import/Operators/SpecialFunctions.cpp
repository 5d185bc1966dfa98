// The functions of `torch.special` that have no `UnaryKind`. Each formula holds
// on the whole real line, to about the precision of a float.
//
// None has a comparison, whose threshold the quantizer would try to reach.
// Where two expansions meet, each gets a clamped argument instead, and so stays
// finite on the other side, as training needs too.

#include "Core/Recipes.h"
#include "Operators/Operators.h"
#include <cfloat>
#include <numbers>

namespace mlir::armedge {

/// The coefficients ascend. `Number` is a formula or a double.
template <typename Number>
static Number sumPowerSeries(ArrayRef<double> coefficients, Number x) {
  Number total = x * coefficients.back();
  for (double coefficient :
       llvm::reverse(coefficients.drop_front().drop_back()))
    total = (total + coefficient) * x;
  return total + coefficients.front();
}

//===----------------------------------------------------------------------===//
// The gamma function
//===----------------------------------------------------------------------===//

/// B(2k) / (2k)! for k from 1 on, as in the formula of Euler and Maclaurin.
static constexpr double kScaledBernoulli[] = {1.0 / 12, -1.0 / 720, 1.0 / 30240,
                                              -1.0 / 1209600, 1.0 / 47900160};
/// Their series are good from here on.
static constexpr int kGammaShift = 8;

namespace {
/// The parts of a reflection formula, which leads from a negative x to 1 - x.
struct GammaReflection {
  explicit GammaReflection(Formula x)
      : applies(x.isNegative()), sign(1 - applies * 2),
        argument(abs(x) + applies), fromPole(x.atMost(0)) {
    fromPole = fromPole - fromPole.apply(UnaryKind::round) + (1 - applies) / 2;
  }

  /// 1 and -1 if x is negative, and otherwise 0 and 1.
  Formula applies, sign;
  /// 1 - x if x is negative, and otherwise x.
  Formula argument;
  /// x less the nearest integer if it is negative, and otherwise 0.5.
  Formula fromPole;
};
} // namespace

static Formula logGamma(Formula input) {
  using std::numbers::pi;
  GammaReflection reflection(input);
  // Stirling's series at x + n. The factors between that and x are each divided
  // by it, so that their product cannot overflow.
  static constexpr int kShift = 4;
  Formula x = reflection.argument.atMost(FLT_MAX), far = x + kShift;
  Formula factors = (x + 1) / far;
  for (int step = 2; step < kShift; ++step)
    factors = factors * ((x + step) / far);
  Formula series =
      sumPowerSeries({1.0 / 12, -1.0 / 360, 1.0 / 1260}, pow(far, -2)) / far;
  Formula stirling = (x + 0.5) * log(far) - far + std::log(2 * pi) / 2 + series;
  Formula direct = stirling - log(factors) - log(x);
  Formula sine = abs((reflection.fromPole * pi).apply(UnaryKind::sin));
  return reflection.sign * direct +
         reflection.applies * (std::log(pi) - log(sine));
}

/// The sum of (x + k)^-power over all k from 0 on, for a positive x. For a
/// power of 1, it is the negative of the digamma function.
static Formula hurwitzZeta(Formula x, int power) {
  SmallVector<double> coefficients;
  double rising = power;
  for (auto [k, bernoulli] : llvm::enumerate(kScaledBernoulli)) {
    coefficients.push_back(bernoulli * rising);
    rising *= double((power + 2 * k + 1) * (power + 2 * k + 2));
  }
  Formula far = x + kGammaShift;
  Formula total = power == 1 ? -log(far) : pow(far, 1 - power) / (power - 1);
  total = total + pow(far, -power) *
                      (sumPowerSeries(coefficients, pow(far, -2)) / far + 0.5);
  for (int step : llvm::reverse(llvm::seq(kGammaShift)))
    total = total + pow(x + step, -power);
  return total;
}

static Formula polygamma(Formula x, int order) {
  GammaReflection reflection(x);
  int power = order + 1;
  double parity = power % 2 == 0 ? 1 : -1;
  // The sum over all integers k has a period of 1. That over the negative ones
  // is the sum for 1 - x.
  Formula rest = reflection.fromPole;
  Formula overAll = pow(rest, -power) + hurwitzZeta(1 + rest, power) +
                    hurwitzZeta(1 - rest, power) * parity;
  Formula direct = hurwitzZeta(reflection.argument, power);
  if (parity > 0)
    direct = direct * reflection.sign;
  return (direct + reflection.applies * overAll) *
         (parity * std::tgamma(power));
}

static Value buildPolygamma(Call &call) {
  static constexpr int64_t kMaxOrder = 8;
  int64_t order = call.integer("n", 0);
  if (!call.require(order >= 0 && order <= kMaxOrder,
                    "its order is above " + Twine(kMaxOrder)))
    return {};
  return call.formula("self").applyAsOneOp(
      [&](Formula x) { return polygamma(x, int(order)); });
}

static Value buildMultivariateLogGamma(Call &call) {
  static constexpr int64_t kMaxDimensions = 16;
  int64_t count = call.integer("p");
  if (!call.require(count <= kMaxDimensions, "it has more than " +
                                                 Twine(kMaxDimensions) +
                                                 " dimensions"))
    return {};
  return call.formula(0).applyAsOneOp([&](Formula x) {
    Formula total = logGamma(x) + double(count * (count - 1)) / 4 *
                                      std::log(std::numbers::pi);
    for (int64_t index = 1; index < count; ++index)
      total = total + logGamma(x - double(index) / 2);
    return total;
  });
}

//===----------------------------------------------------------------------===//
// The normal distribution
//===----------------------------------------------------------------------===//

/// `exp(x^2) * erfc(x)`. Where erfc gets small, a continued fraction goes on.
static Formula scaledErfc(Formula x) {
  static constexpr double kSeam = 1.5;
  auto getDenominator = [](auto far) {
    static constexpr int kDepth = 20;
    auto denominator = far;
    for (int level = kDepth; level > 0; --level)
      denominator = far + level / 2.0 / denominator;
    return denominator;
  };
  Formula near = x.atMost(kSeam);
  Formula upToSeam = exp(near * near) * near.apply(UnaryKind::erfc);
  return upToSeam * (getDenominator(kSeam) / getDenominator(x.atLeast(kSeam)));
}

/// The chance that a standard normal variable exceeds `x`.
static Formula normalTail(Formula x) {
  return (x / std::numbers::sqrt2).apply(UnaryKind::erfc) / 2;
}

static Formula logNormalCdf(Formula x) {
  Formula depth = x.atMost(0) / -std::numbers::sqrt2;
  Formula belowHalf = log(scaledErfc(depth)) - depth * depth;
  return log1p(-normalTail(x.atLeast(0))) + x.isNegative() * belowHalf;
}

/// Newton's method on the logarithm of the smaller tail, which is concave.
static Formula normalQuantile(Formula chance) {
  // Only 0 lies deeper than the least float, and its quantile is infinite.
  static constexpr double kDeepest = 104;
  Formula depth = -log(min(chance, 1 - chance)), goal = depth.atMost(kDeepest);
  Formula x = sqrt(goal * 2);
  for (int step = 0; step < 4; ++step) {
    Formula scaled = scaledErfc(x / std::numbers::sqrt2);
    Formula excess = log(scaled / 2) + (goal - x * x / 2);
    x = x + excess * scaled * std::sqrt(std::numbers::pi / 2);
  }
  return (chance - 0.5).apply(UnaryKind::sign) * (x + (depth - goal));
}

//===----------------------------------------------------------------------===//
// Others
//===----------------------------------------------------------------------===//

/// `exp(-|x|)` times the modified Bessel function of order 0 or 1: its power
/// series, and from where that ends its asymptotic one.
static Formula scaledBessel(Formula x, int order) {
  static constexpr double kSeam = 10;
  SmallVector<double> series{1}, asymptote{1};
  for (int k = 1; k <= 18; ++k)
    series.push_back(series.back() / (4 * k * (k + order)));
  for (int k = 1; k <= 9; ++k)
    asymptote.push_back(asymptote.back() *
                        ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k));
  Formula near = x.clamp(-kSeam, kSeam), far = abs(x).atLeast(kSeam);
  // In units of the seam, no coefficient is too small for a float.
  for (auto [k, coefficient] : llvm::enumerate(series))
    coefficient *= std::pow(kSeam, 2 * k);
  Formula upToSeam =
      sumPowerSeries(series, pow(near / kSeam, 2)) * exp(-abs(near));
  if (order == 1)
    upToSeam = upToSeam * near / 2;
  Formula beyond = sumPowerSeries(asymptote, 1 / far) * sqrt(kSeam / far);
  return upToSeam * beyond / sumPowerSeries(asymptote, 1 / kSeam);
}

/// The second term is -inf below 0.
static Formula entropyTerm(Formula x) {
  return log1p(-x.isNegative()) - timesOwnLog(x.atLeast(0));
}

/// `x * log(y)` or `x * log1p(y)`, which is 0 where x is.
static BuildFunction timesLogarithm(UnaryKind kind) {
  return [kind](Call &call) -> Value {
    Formula x = call.formula(0), y = call.formula(1);
    if (kind == UnaryKind::log && Value(x) == Value(y))
      return timesOwnLog(x);
    Value counts =
        call.binary(BinaryKind::bitwise_or, x.compare(BinaryKind::ne, 0),
                    call.unary(UnaryKind::isnan, y));
    return x * y.apply(kind).onlyWhere(counts);
  };
}

void addSpecialFunctionOperators(OperatorTable &table) {
  auto addFunction = [&](StringRef names, auto function) {
    table.add(names, [function](Call &call) -> Value {
      return call.formula(0).applyAsOneOp(function);
    });
  };
  addFunction("lgamma special_gammaln", logGamma);
  table.add("digamma polygamma special_digamma special_polygamma special_psi",
            buildPolygamma);
  table.add("mvlgamma special_multigammaln", buildMultivariateLogGamma);

  addFunction("special_erfcx", scaledErfc);
  addFunction("special_ndtr", [](Formula x) { return normalTail(-x); });
  addFunction("special_log_ndtr", logNormalCdf);
  addFunction("special_ndtri", normalQuantile);

  auto addBessel = [&](StringRef names, int order, bool isScaled) {
    addFunction(names, [=](Formula x) {
      Formula scaled = scaledBessel(x, order);
      return isScaled ? scaled : scaled * exp(abs(x));
    });
  };
  addBessel("i0 special_i0 special_modified_bessel_i0", 0, false);
  addBessel("special_i1 special_modified_bessel_i1", 1, false);
  addBessel("special_i0e", 0, true);
  addBessel("special_i1e", 1, true);

  addFunction("special_entr", entropyTerm);
  table.add("xlogy special_xlogy", timesLogarithm(UnaryKind::log));
  table.add("special_xlog1py", timesLogarithm(UnaryKind::log1p));
}

} // namespace mlir::armedge
