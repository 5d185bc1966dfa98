#include "Recipes/FitFunction.h"
#include "Recipes/Table.h"

namespace mlir::armedge {

/// A bend from one code to the next is sharp from this share of the result's
/// span.
static constexpr double kSharpBend = 0x1p-12;

static bool hasStairs(const ScalarFunction &function) {
  return llvm::any_of(function.getSplits(), std::mem_fn(&WholeSplit::jumps));
}

HostTensor listArguments(const Encoding &from, int64_t stride) {
  HostTensor arguments =
      HostTensor::allocate(DType::F32, SampledFunction::kSize / stride);
  for (auto [index, argument] :
       llvm::enumerate(arguments.mutableValues<float>()))
    argument = from.decode(double(INT16_MIN + int64_t(index) * stride));
  return arguments;
}

/// A few codes show that most functions need no closer look. That matters where
/// a recurrent layer has thousands of tables.
static bool isPlainlySmooth(const ScalarFunction &function,
                            const Encoding &from, const Encoding &to) {
  static constexpr int64_t kStride = 32;
  // Stairs may be too low to show, and periods may lie between the codes.
  if (!function.getSplits().empty())
    return false;
  double low = to.decode(to.getMinCode()), high = to.decode(to.getMaxCode());
  HostTensor results = function.evaluate(listArguments(from, kStride));
  ArrayRef<float> values = results.values<float>();
  auto at = [&](size_t index) {
    return std::clamp<double>(values[index], low, high);
  };
  for (size_t index = 1; index + 1 < values.size(); ++index)
    if (!(std::abs(at(index - 1) - 2 * at(index) + at(index + 1)) <=
          kSharpBend * (high - low)))
      return false;
  return true;
}

static EncodedValue lookUpOnce(TosaBuilder &tosa, const EncodedValue &input,
                               const Encoding &to,
                               const ScalarFunction &function) {
  return lookUpAll(tosa, input, to, [&](const HostTensor &arguments) {
    return input.encoding.getBits() == 8 ? function.evaluateCodes(arguments)
                                         : function.evaluate(arguments);
  });
}

namespace {
/// Judges fits in steps of the result, at the codes that calibration may have
/// seen: those where the function is a number within the result's reach.
class FitJudge {
public:
  FitJudge(const ScalarFunction &function, const EncodedValue &input,
           const Encoding &to)
      : sampled{function, input, to}, low(to.decode(to.getMinCode())),
        high(to.decode(to.getMaxCode())) {
    sampled.arguments = listArguments(input.encoding, 1);
    HostTensor results =
        function.evaluateCodes(sampled.arguments).cast(DType::F64);
    ArrayRef<double> exact = results.values<double>();
    const double *first =
        llvm::find_if(exact, [](double x) { return !std::isnan(x); });
    double last = first == exact.end() ? 0 : *first;
    for (double value : exact) {
      counts.push_back(value >= low - to.scale && value <= high + to.scale);
      last = std::isnan(value) ? last : value;
      sampled.values.push_back(std::clamp(last, low, high));
    }
  }

  double getError(const FunctionFit &fit, size_t index) const {
    double error =
        std::clamp(fit.values[index], low, high) - sampled.values[index];
    return counts[index] ? std::abs(error) / sampled.to.scale : 0;
  }

  /// The mean square, with that of the result's own rounding.
  double getNoise(const FunctionFit &fit) const {
    double sum = 0;
    for (size_t index : llvm::seq(counts.size()))
      sum += std::pow(getError(fit, index), 2);
    return sum / std::max<double>(llvm::count(counts, true), 1) + 1.0 / 12;
  }

  /// Whether more passes are worth their cycles. A curve that bends gently is
  /// left to `plain` until that is coarser than 8 bits somewhere.
  bool isBlurred(const FunctionFit &plain) const {
    static constexpr double kLargeError = 0x1p-8;
    if (hasStairs(sampled.function))
      return true;
    ArrayRef<double> values = sampled.values;
    for (size_t index = 1; index + 1 < values.size(); ++index) {
      double bend = values[index - 1] - 2 * values[index] + values[index + 1];
      if ((counts[index] && std::abs(bend) > kSharpBend * (high - low)) ||
          getError(plain, index) * sampled.to.scale >
              kLargeError * (high - low))
        return true;
    }
    return false;
  }

  SampledFunction sampled;

private:
  double low, high;
  SmallVector<bool> counts;
};
} // namespace

static FunctionFit fitOneTable(const SampledFunction &sampled) {
  SmallVector<double> entries;
  for (int64_t entry : llvm::seq(kInt16TableSize))
    entries.push_back(sampled.values[std::min(entry * kInt16TableStep,
                                              SampledFunction::kSize - 1)]);
  FunctionFit fit;
  for (int64_t index : llvm::seq(SampledFunction::kSize))
    fit.values.push_back(interpolateOnHost(entries, double(index + INT16_MIN)));
  fit.build = [&sampled](TosaBuilder &tosa) {
    return lookUpOnce(tosa, sampled.input, sampled.to, sampled.function);
  };
  return fit;
}

EncodedValue applyFunction(TosaBuilder &tosa, const EncodedValue &input,
                           const Encoding &to, const ScalarFunction &function) {
  if (input.encoding.getBits() == 8)
    return lookUpOnce(tosa, input, to, function);
  if (std::optional<EncodedValue> result = applyKnee(tosa, input, to, function))
    return *result;
  if (isPlainlySmooth(function, input.encoding, to))
    return lookUpOnce(tosa, input, to, function);

  FitJudge judge(function, input, to);
  const SampledFunction &sampled = judge.sampled;
  FunctionFit plain = fitOneTable(sampled), best = plain;
  if (!judge.isBlurred(plain))
    return plain.build(tosa);

  // The fits come by their cost, so a later one must be clearly better.
  static constexpr double kLeastGain = 4;
  double noise = judge.getNoise(best);
  auto consider = [&](const std::optional<FunctionFit> &fit) {
    if (double own = fit ? judge.getNoise(*fit) : INFINITY;
        own * kLeastGain < noise)
      std::tie(best, noise) = std::pair(*fit, own);
  };
  consider(fitJumps(sampled));
  if (!function.getSplits().empty()) {
    consider(fitStairs(sampled, function.getSplits().front()));
    consider(fitPeriod(sampled, function.getSplits().front()));
  }
  FunctionFit pole = fitPole(sampled, plain, /*adds=*/false);
  consider(pole);
  consider(fitPole(sampled, pole, /*adds=*/true));
  return best.build(tosa);
}

} // namespace mlir::armedge
