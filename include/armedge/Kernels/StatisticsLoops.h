// The loops that summarize a tensor's values, built for each instruction set
// and chosen at run time.

#ifndef ARMEDGE_KERNELS_STATISTICSLOOPS_H
#define ARMEDGE_KERNELS_STATISTICSLOOPS_H

#include "armedge/Support/HostTensor.h"

#include <bit>
#include <cmath>

namespace mlir::armedge {

/// A bin is named by a float's sign, its exponent and the first five bits of
/// its fraction. Magnitudes below about 2^-46 count as zero.
namespace float_bins {
constexpr int kDroppedBits = 18;
constexpr int32_t kFirstKey = std::bit_cast<int32_t>(0x1p-46F) >> kDroppedBits;
/// Values are counted in blocks of this many.
constexpr size_t kBlockSize = 64;

/// Returns twice the key, counted from the first, plus 1 for a negative value.
/// Zeros are in bin 0.
inline int32_t getBin(float value) {
  int32_t key =
      (std::bit_cast<int32_t>(std::abs(value)) >> kDroppedBits) - kFirstKey;
  // With a branch, loops would not vectorize.
  return (2 * key + int32_t(std::signbit(value))) & (-key >> 31);
}

inline float getMiddle(int32_t bin) {
  auto middle = std::bit_cast<float>(((kFirstKey + bin / 2) << kDroppedBits) +
                                     (1 << (kDroppedBits - 1)));
  return bin % 2 ? -middle : middle;
}

/// These are the bits of magnitudes. As integers they order as floats do, NaN
/// last, and loops over them vectorize.
struct Extremes {
  int32_t positive, negative;
  /// This leaves out the magnitudes that count as zero.
  int32_t smallest;
};
} // namespace float_bins

struct Moments {
  float largestMagnitude = 0;
  double sum = 0, sumOfSquares = 0;
  int64_t nonzero = 0, negative = 0;
};

struct StatisticsLoops {
  static const StatisticsLoops &get();

  float_bins::Extremes (*findExtremes)(ArrayRef<float> values);
  /// `counts` has a block's worth of places for zeros, and then the bins from
  /// `firstBin` on. The tails decide a range, so they are counted in full, and
  /// the bulk of a big tensor from a sample.
  void (*countBins)(ArrayRef<float> values, float_bins::Extremes extremes,
                    int64_t *counts, int32_t firstBin);
  /// For both, `values` is `[..., channels, length]`.
  void (*addSums)(ArrayRef<float> values, size_t length,
                  MutableArrayRef<double> channels);
  void (*addMoments)(ArrayRef<float> values, size_t length,
                     MutableArrayRef<Moments> channels);
};

} // namespace mlir::armedge

#endif // ARMEDGE_KERNELS_STATISTICSLOOPS_H
