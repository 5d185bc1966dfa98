#include "Recipes/Arithmetic.h"
#include "Recipes/FitFunction.h"
#include "Recipes/Table.h"

namespace mlir::armedge {

/// The rises from each of `values` to the next.
static SmallVector<double> getRises(ArrayRef<double> values) {
  SmallVector<double> rises;
  for (auto [before, after] : llvm::zip(values, values.drop_front()))
    rises.push_back(after - before);
  return rises;
}

static double getMedian(SmallVector<double> numbers) {
  if (numbers.empty())
    return 0;
  double *middle = numbers.begin() + numbers.size() / 2;
  std::nth_element(numbers.begin(), middle, numbers.end());
  return *middle;
}

/// The first of the `values` from one entry to the next that belongs to the
/// later entry: that after a jump of more than `least`, or else the middle one.
static int64_t findBorder(ArrayRef<double> values, double least) {
  SmallVector<double> rises = getRises(values);
  double usual = getMedian(rises);
  for (double &rise : rises)
    rise = std::abs(rise - usual);
  double *jump = llvm::max_element(rises);
  // On a steep curve, the rises drift without any jump.
  bool standsOut = *jump > std::max(least, 8 * getMedian(rises));
  return standsOut ? jump - rises.begin() + 1 : kInt16TableStep / 2;
}

namespace {
/// The lines that replace a function. No index reaches a table's last entry, so
/// line `k` is that through the code of entry `k + 1`.
struct Lines {
  EncodedValue build(TosaBuilder &tosa, const EncodedValue &input,
                     const Encoding &to) const {
    Encoding plain = tosa.symmetric(16),
             entries = tosa.symmetric(16, kInt16TableStep);
    EncodedValue codes{input.value, plain};
    auto number = [&](double value) {
      return codes.with(tosa.scalarLike(value, codes.value));
    };
    // Rounding to whole entries after half of one is taken off rounds down.
    EncodedValue below =
        subtract(tosa, codes, number(kInt16TableStep / 2.0), entries);
    EncodedValue line =
        add(tosa, codes, interpolate(tosa, below, biases, plain), entries);
    if (llvm::all_of(slopes, [](double slope) { return slope == 0; }))
      return interpolate(tosa, line, heights, to);

    EncodedValue distance =
        subtract(tosa, subtract(tosa, codes, rescale(tosa, line, plain), plain),
                 number(kInt16TableStep), plain);
    double steepest = *llvm::max_element(llvm::map_to_vector(
        slopes, [](double slope) { return std::abs(slope); }));
    Encoding fine = getEntryEncoding(tosa, to);
    EncodedValue rise = multiply(
        tosa, distance,
        interpolate(tosa, line, slopes, tosa.reaching(steepest)), fine);
    return add(tosa, interpolate(tosa, line, heights, fine), rise, to);
  }

  /// What moves a code so that it rounds to its line, by the entry below it.
  SmallVector<double> biases;
  SmallVector<double> heights, slopes;
};
} // namespace

FunctionFit fitJumps(const SampledFunction &sampled) {
  static constexpr int64_t kStep = kInt16TableStep,
                           kCount = kInt16TableSize - 1;
  ArrayRef<double> values = sampled.values;
  auto size = int64_t(values.size());
  // The lowest codes have no line of their own.
  SmallVector<int64_t> firsts{0};
  for (int64_t entry = 1; entry < kCount; ++entry)
    firsts.push_back(
        entry * kStep +
        findBorder(values.drop_front(entry * kStep).take_front(kStep + 1),
                   sampled.to.scale / 2));
  firsts.push_back(size);

  Lines lines;
  FunctionFit fit;
  for (int64_t line : llvm::seq(kCount)) {
    int64_t first = firsts[line], end = firsts[line + 1];
    int64_t anchor = (line + 1) * kStep, inside = std::min(anchor, size - 1);
    double slope = getMedian(getRises(values.slice(first, end - first)));
    double height = values[inside] + slope * double(anchor - inside);
    lines.biases.push_back(double(line * kStep - first) - kStep / 2.0);
    lines.heights.push_back(height);
    lines.slopes.push_back(slope);
    for (int64_t index = first; index < end; ++index)
      fit.values.push_back(height + slope * double(index - anchor));
  }
  for (SmallVector<double> *table :
       {&lines.biases, &lines.heights, &lines.slopes})
    table->push_back(double(table->back()));
  fit.build = [&sampled, lines](TosaBuilder &tosa) {
    return lines.build(tosa, sampled.input, sampled.to);
  };
  return fit;
}

} // namespace mlir::armedge
