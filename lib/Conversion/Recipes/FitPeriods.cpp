// Fits of a function that repeats, or rises by equal stairs.

#include "Recipes/Arithmetic.h"
#include "Recipes/FitFunction.h"
#include "Recipes/Integer.h"
#include "Recipes/Table.h"

namespace mlir::armedge {

namespace {

/// `clamp(slope * x + offset, low, high)`
struct ClampedLine {
  /// The line goes through the outermost points that no bound touches.
  static std::optional<ClampedLine> through(ArrayRef<double> xs,
                                            ArrayRef<double> ys) {
    auto [low, high] = std::ranges::minmax(ys);
    std::optional<size_t> first, last;
    for (auto [index, y] : llvm::enumerate(ys)) {
      if (y > low && y < high) {
        first = first.value_or(index);
        last = index;
      }
    }
    if (!first || !last || xs[*first] == xs[*last])
      return std::nullopt;
    double slope = (ys[*last] - ys[*first]) / (xs[*last] - xs[*first]);
    if (!std::isnormal(slope))
      return std::nullopt;
    return ClampedLine{slope, ys[*first] - slope * xs[*first], low, high};
  }

  double getUnclamped(double x) const { return slope * x + offset; }
  double at(double x) const { return std::clamp(getUnclamped(x), low, high); }

  /// The unclamped line in int32, as a multiple of `unit`.
  TosaExpr build(TosaExpr x, double unit) const {
    TosaExpr product = multiplyByReal(x, std::abs(slope) / unit);
    double constant = std::round(offset / unit);
    return slope < 0 ? constant - product : product + constant;
  }

  double slope, offset, low, high;
};

/// A split of a value that is a line in some int16 codes: those of the input,
/// or else those of a table.
class LinearSplit {
public:
  static std::optional<LinearSplit> of(const SampledFunction &sampled,
                                       const WholeSplit &split) {
    SmallVector<double> values =
        sampled.function.evaluateSplit(split, sampled.arguments);
    LinearSplit result(sampled, split.kind);
    for (int64_t index : llvm::seq(SampledFunction::kSize))
      result.codes.push_back(double(index + INT16_MIN));
    if (!result.fitLine(values) && !result.fitTable(values))
      return std::nullopt;

    // A sum of two such numbers, each with a fraction, must fit int32.
    result.fractionBits = std::min(28 - std::ilogb(result.getReach()), 24);
    static constexpr int64_t kLeastFractionBits = 8;
    if (result.fractionBits < kLeastFractionBits)
      return std::nullopt;
    result.slack =
        sampled.function.getSlack(split, result.line.slope) + result.getFuzz();
    result.hasTies = split.jumps && result.findTies();
    return result;
  }

  bool needsTable() const { return !entries.empty(); }
  double getReach() const {
    return std::abs(line.slope) * -INT16_MIN + std::abs(line.offset) + 1;
  }
  double getWhole(size_t index) const {
    double value = line.getUnclamped(codes[index]);
    double even = hasTies ? 2 * std::floor(value / 2 + 0.5) : 0;
    return std::floor(value + getLead(value < even));
  }
  double getRest(size_t index) const {
    return line.getUnclamped(codes[index]) - getWhole(index);
  }

  /// An input at which the split leaves `rest`, or the nearest that it can.
  double findArgument(double rest) const {
    static constexpr double kMargin = 0x1p-16;
    rest = std::clamp(rest, kind == Floor ? kMargin : kMargin - 1,
                      kind == Ceil ? -kMargin : 1 - kMargin);
    double whole = kind == Trunc ? 0 : std::round(line.offset);
    return sampled->input.encoding.decode((whole + rest - line.offset) /
                                          line.slope);
  }

  /// The value in units of `getUnit()`, and its whole number.
  std::pair<TosaExpr, TosaExpr> build(TosaBuilder &tosa) const {
    EncodedValue source{sampled->input.value, tosa.symmetric(16)};
    if (needsTable())
      source = interpolate(tosa, source, entries, source.encoding);
    TosaExpr value =
        line.build({tosa, widenAlone(tosa, source).value}, getUnit());
    auto toUnits = [&](double real) { return std::round(real / getUnit()); };
    TosaExpr moved = value + toUnits(getLead(false) - 0.5);
    if (double extra = getLead(true) - getLead(false); extra != 0) {
      TosaExpr distance = value;
      if (hasTies)
        distance = splitDigits(value, fractionBits + 1).low;
      moved = moved - isNegative(distance, 30) * toUnits(extra);
    }
    return {value, shiftAndRound(moved, moved.with(double(fractionBits)))};
  }

  double getUnit() const { return std::ldexp(1, -int(fractionBits)); }

private:
  using enum WholeSplit::Kind;

  LinearSplit(const SampledFunction &sampled, WholeSplit::Kind kind)
      : sampled(&sampled), kind(kind) {}

  /// Whether the codes hit the halves between whole numbers, as those of whole
  /// numbers do that are divided by an even one.
  bool findTies() const {
    auto ties = double(llvm::count_if(codes, [&](double code) {
      double value = line.getUnclamped(code);
      return std::abs(value - std::floor(value) - 0.5) < getFuzz();
    }));
    return kind == Nearest && !needsTable() && ties > getReach() / 4;
  }

  /// How far the rounding of floats may have moved a value.
  double getFuzz() const { return std::ldexp(getReach(), -22); }

  /// What is added to a value before it is rounded down. With ties, it is below
  /// zero if it is below the nearest even number.
  double getLead(bool isBelowZero) const {
    if (kind == Nearest)
      return !hasTies ? 0.5 : isBelowZero ? 0.5 + getFuzz() : 0.5 - getFuzz();
    bool roundsUp =
        kind == Ceil || (kind == Trunc && isBelowZero && line.low < 0);
    return roundsUp ? 1 - slack : slack;
  }

  bool fitLine(ArrayRef<double> values) {
    if (!llvm::all_of(values, [](double x) { return std::isfinite(x); }))
      return false;
    std::optional<ClampedLine> found = ClampedLine::through(codes, values);
    if (!found)
      return false;
    line = *found;
    return llvm::all_of(llvm::zip_equal(codes, values), [&](auto point) {
      auto [code, value] = point;
      return std::abs(line.at(code) - value) < std::abs(line.slope) / 4;
    });
  }

  bool fitTable(ArrayRef<double> values) {
    // Where the result saturates, the value may too.
    auto [low, high] = std::ranges::minmax(sampled->values);
    double reach = 0;
    for (auto [value, result] : llvm::zip_equal(values, sampled->values))
      if (result > low && result < high && std::isfinite(value))
        reach = std::max(reach, std::abs(value) + 2);
    if (reach == 0)
      return false;
    line = {reach / INT16_MAX, 0, 0, reach};
    for (int64_t entry : llvm::seq(kInt16TableSize)) {
      int64_t index = entry * kInt16TableStep;
      double value = index < values.size()
                         ? values[index]
                         : 2 * values.back() - values[values.size() - 2];
      value = std::isnan(value) ? 0 : std::clamp(value, -2 * reach, 2 * reach);
      line.low = std::min(line.low, value);
      entries.push_back(value / line.slope);
    }
    for (double &code : codes)
      code = std::clamp<double>(std::round(interpolateOnHost(entries, code)),
                                INT16_MIN, INT16_MAX);
    return true;
  }

  const SampledFunction *sampled;
  WholeSplit::Kind kind;
  SmallVector<double> codes, entries;
  ClampedLine line{};
  int64_t fractionBits = 0;
  double slack = 0;
  bool hasTies = false;
};

} // namespace

std::optional<FunctionFit> fitStairs(const SampledFunction &sampled,
                                     const WholeSplit &split) {
  std::optional<LinearSplit> linear = LinearSplit::of(sampled, split);
  if (!linear || !split.jumps)
    return std::nullopt;
  // Near its edge, the function itself may be on the next stair.
  SmallVector<double> wholes, middles, heights;
  for (size_t index : llvm::seq(sampled.values.size()))
    wholes.push_back(linear->getWhole(index));
  for (size_t first = 0, end = 0; first < wholes.size(); first = end) {
    while (end < wholes.size() && wholes[end] == wholes[first])
      ++end;
    middles.push_back(wholes[first]);
    heights.push_back(sampled.values[(first + end) / 2]);
  }
  std::optional<ClampedLine> line = ClampedLine::through(middles, heights);
  if (!line)
    return std::nullopt;

  FunctionFit fit;
  for (double whole : wholes)
    fit.values.push_back(line->at(whole));
  fit.build = [&sampled, linear = *linear, line = *line](TosaBuilder &tosa) {
    const Encoding &to = sampled.to;
    TosaExpr whole = linear.build(tosa).second;
    EncodedValue result{whole, tosa.symmetric(32, line.slope)};
    if (line.slope < 0 || std::abs(line.offset) > to.scale / 16) {
      double reach =
          std::abs(line.slope) * linear.getReach() + std::abs(line.offset);
      double unit = std::max(to.scale / 256, reach * 0x1p-29);
      result = {line.build(whole, unit), tosa.symmetric(32, unit)};
    }
    return clamp(tosa, rescale(tosa, result, to), line.low, line.high);
  };
  return fit;
}

std::optional<FunctionFit> fitPeriod(const SampledFunction &sampled,
                                     const WholeSplit &split) {
  std::optional<LinearSplit> linear = LinearSplit::of(sampled, split);
  if (!linear || linear->needsTable())
    return std::nullopt;
  // The table's index spans the rests from -1 to 1.
  static constexpr double kIndexScale = 0x1p-15;
  HostTensor arguments = HostTensor::allocate(DType::F32, kInt16TableSize);
  for (auto [entry, argument] :
       llvm::enumerate(arguments.mutableValues<float>()))
    argument = linear->findArgument(
        double(int64_t(entry) * kInt16TableStep + INT16_MIN) * kIndexScale);
  HostTensor results = sampled.function.evaluate(arguments);
  SmallVector<double> entries;
  double limit = 2 * sampled.to.getReach();
  for (float value : results.values<float>())
    entries.push_back(
        std::isnan(value) ? 0 : std::clamp<double>(value, -limit, limit));

  FunctionFit fit;
  SmallVector<double> held = getHeldEntries(entries, sampled.to);
  for (size_t index : llvm::seq(sampled.values.size()))
    fit.values.push_back(
        interpolateOnHost(held, linear->getRest(index) / kIndexScale));
  fit.build = [&sampled, linear = *linear, entries](TosaBuilder &tosa) {
    auto [value, whole] = linear.build(tosa);
    EncodedValue rest{value - whole * (1 / linear.getUnit()),
                      tosa.symmetric(32, linear.getUnit() / kIndexScale)};
    return interpolate(tosa, rest, entries, sampled.to);
  };
  return fit;
}

} // namespace mlir::armedge
