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

/// The code of the entry that lies so many entries away from the pole's.
static int64_t locateEntry(int64_t pole, int64_t side, int64_t entry) {
  double distance =
      invertLogarithmicIndex(double(entry * kInt16TableStep), kPoleExponent);
  return pole + side * (int64_t(distance) - kPoleOffset);
}

static constexpr int64_t kPoleEntry = kInt16TableSize / 2;

static SmallVector<double> sampleAroundPole(ArrayRef<double> values,
                                            int64_t pole) {
  SmallVector<double> entries(kInt16TableSize, values[pole]);
  for (int64_t side : {-1, 1}) {
    int64_t at = pole;
    double height = values[pole];
    for (int64_t entry : llvm::seq_inclusive<int64_t>(1, kPoleEntry)) {
      int64_t next = locateEntry(pole, side, entry);
      // An entry beyond the codes continues the line to the last of them.
      if (int64_t stop = std::clamp<int64_t>(next, 0, values.size() - 1);
          stop != at) {
        height +=
            (values[stop] - height) * double(next - at) / double(stop - at);
        at = stop;
      }
      entries[kPoleEntry + side * entry] = height;
    }
  }
  return entries;
}

static SmallVector<double> interpolateAroundPole(ArrayRef<double> entries,
                                                 int64_t pole) {
  SmallVector<double> values(SampledFunction::kSize);
  for (int64_t side : {-1, 1}) {
    for (int64_t entry : llvm::seq(kPoleEntry)) {
      int64_t first = locateEntry(pole, side, entry),
              next = locateEntry(pole, side, entry + 1);
      for (int64_t at = first; at != next && at >= 0 && at < values.size();
           at += side)
        values[at] = std::lerp(entries[kPoleEntry + side * entry],
                               entries[kPoleEntry + side * (entry + 1)],
                               double(at - first) / double(next - first));
    }
  }
  return values;
}

FunctionFit fitPole(const SampledFunction &sampled, const FunctionFit &earlier,
                    bool adds) {
  const Encoding &to = sampled.to;
  int64_t pole = findPole(sampled.values, earlier.values);
  SmallVector<double> wanted = sampled.values, known(wanted.size(), 0);
  if (adds)
    for (auto [rest, own, value] :
         llvm::zip_equal(wanted, known, earlier.values)) {
      own = std::clamp(value, to.decode(to.getMinCode()),
                       to.decode(to.getMaxCode()));
      rest -= own;
    }
  SmallVector<double> entries = sampleAroundPole(wanted, pole);
  FunctionFit fit{interpolateAroundPole(getHeldEntries(entries, to), pole)};
  for (auto [value, own] : llvm::zip_equal(fit.values, known))
    value += own;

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
