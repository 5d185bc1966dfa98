// How the values of a tensor are distributed.

#ifndef ARMEDGE_QUANTIZATION_RANGES_HISTOGRAM_H
#define ARMEDGE_QUANTIZATION_RANGES_HISTOGRAM_H

#include "armedge/Analysis/Masks.h"
#include <cmath>

namespace mlir::armedge {

/// Bins are spaced as floats are, so they need no range in advance, and counts
/// are integers, so the order of the samples does not matter.
class Histogram {
public:
  /// Takes the value of a bin to its outer edge, or a little beyond.
  static constexpr double kMiddleToEdge = 1 + 1.0 / 64;

  struct Bin {
    double value;
    double count;
  };

  /// Takes one sample's values.
  void add(ArrayRef<float> values);

  /// Where values beyond the range are to be expected in as many samples again,
  /// judging by how far apart the extremes of single samples lie. Ascending.
  std::vector<Bin> getUnseenBins() const;

  /// The bins that hold anything but zeros or infinities, in ascending order.
  std::vector<Bin> getBins() const;

  /// Both leave out infinities. The range always includes 0.
  Range getRange() const { return {low, high}; }
  int64_t getCount() const { return count; }

  bool isEmpty() const { return counts.empty(); }
  bool hasOnlyWholeNumbers() const { return !sawFraction; }
  bool hasLowInfinity() const { return sawLowInfinity; }
  bool hasHighInfinity() const { return sawHighInfinity; }
  bool hasNan() const { return sawNan; }

private:
  void makeRoom(int32_t lowest, int32_t highest);
  void addWithInfinities(ArrayRef<float> values);

  /// A block's worth of places for zeros, then the bins from `firstBin` on,
  /// only as far as they are needed: an unrolled loop has thousands of
  /// histograms.
  std::vector<int64_t> counts;
  int32_t firstBin = 0;
  /// The largest few of the samples' maxima, and of their negated minima.
  SmallVector<float> peaks, troughs;
  int64_t count = 0;
  float low = 0;
  float high = 0;
  bool sawLowInfinity = false;
  bool sawHighInfinity = false;
  bool sawNan = false;
  bool sawFraction = false;
};

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_RANGES_HISTOGRAM_H
