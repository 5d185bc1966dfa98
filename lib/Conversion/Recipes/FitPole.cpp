#include "Recipes/Arithmetic.h"
#include "Recipes/FitFunction.h"
#include "Recipes/Integer.h"
#include "Recipes/Table.h"
#include "Recipes/Wide.h"

namespace mlir::armedge {

/// A distance counts from 2^4, where the logarithmic index has an entry for
/// each code.
static constexpr int64_t kPoleExponent = 4, kPoleOffset = 1 << kPoleExponent;

static int64_t findLargest(int64_t first, int64_t end,
                           function_ref<double(int64_t)> getValue) {
  int64_t best = first;
  for (int64_t at : llvm::seq(first, end))
    if (std::abs(getValue(at)) > std::abs(getValue(best)))
      best = at;
  return best;
}

/// Where `values` bend most, among the codes near those that `fit` misses most.
static int64_t findPole(ArrayRef<double> values, ArrayRef<double> fit) {
  auto size = int64_t(values.size());
  int64_t worst =
      findLargest(0, size, [&](int64_t at) { return values[at] - fit[at]; });
  // A logarithmic table's entries lie up to so far apart.
  static constexpr int64_t kNear = 4096;
  return findLargest(std::max<int64_t>(worst - kNear, 1),
                     std::min(worst + kNear, size - 1), [&](int64_t at) {
                       return values[at - 1] - 2 * values[at] + values[at + 1];
                     });
}

static EncodedValue buildPoleIndex(TosaBuilder &tosa, const EncodedValue &input,
                                   int64_t pole) {
  TosaExpr offset =
      TosaExpr(tosa, widenAlone(tosa, input).value) - double(pole + INT16_MIN);
  TosaExpr sign = isNegative(offset, 17) * 2 + 1;
  TosaExpr index =
      getLogarithmicIndex(offset * sign + kPoleOffset, kPoleExponent);
  return {index * sign, tosa.symmetric(32)};
}

FunctionFit fitPole(const SampledFunction &sampled, const FunctionFit &earlier,
                    bool adds) {
  SmallVector<double> wanted = sampled.values;
  int64_t pole = findPole(wanted, earlier.values);
  if (adds)
    for (auto [value, known] : llvm::zip_equal(wanted, earlier.values))
      value -= known;

  auto last = int64_t(wanted.size()) - 1;
  SmallVector<double> entries(kInt16TableSize, wanted[pole]);
  FunctionFit fit{SmallVector<double>(wanted.size(), wanted[pole])};
  for (int64_t side : {-1, 1}) {
    int64_t at = pole, end = side < 0 ? 0 : last;
    double height = wanted[pole];
    for (int64_t entry = 1; entry <= kInt16TableSize / 2; ++entry) {
      auto distance = int64_t(invertLogarithmicIndex(
          double(entry * kInt16TableStep), kPoleExponent));
      int64_t next = pole + side * (distance - kPoleOffset);
      // An entry beyond the codes continues the line to the last of them.
      if (int64_t stop = std::clamp<int64_t>(next, 0, last); at != end) {
        double slope = (wanted[stop] - height) / double(stop - at);
        for (int64_t index = stop; index != at; index -= side)
          fit.values[index] = height + slope * double(index - at);
        height += slope * double(next - at);
        at = stop;
      }
      entries[kInt16TableSize / 2 + side * entry] = height;
    }
  }
  if (adds)
    for (auto [value, known] : llvm::zip_equal(fit.values, earlier.values))
      value += known;

  fit.build = [&sampled, entries, pole,
               first = adds ? earlier.build : nullptr](TosaBuilder &tosa) {
    EncodedValue index = buildPoleIndex(tosa, sampled.input, pole);
    if (!first)
      return interpolate(tosa, index, entries, sampled.to);
    EncodedValue rest =
        interpolate(tosa, index, entries, getEntryEncoding(tosa, sampled.to));
    return add(tosa, matchWidth(tosa, first(tosa), rest), rest, sampled.to);
  };
  return fit;
}

} // namespace mlir::armedge
