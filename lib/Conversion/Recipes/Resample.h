// Linear maps along one axis that treat all channels alike, as convolutions.

#ifndef ARMEDGE_CONVERSION_RECIPES_RESAMPLE_H
#define ARMEDGE_CONVERSION_RECIPES_RESAMPLE_H

#include "Core/TosaBuilder.h"

namespace mlir::armedge {

/// One result, as a weighted sum of neighbouring inputs.
struct Taps {
  /// Positions beyond an axis of `size` stand for its nearest end.
  static Taps gather(ArrayRef<int64_t> positions, ArrayRef<double> weights,
                     int64_t size);

  int64_t getEnd() const { return first + weights.size(); }

  int64_t first;
  SmallVector<double, 4> weights;
};

/// The weights of each result add up to 1.
struct Resampling {
  /// Whether result `index` has these taps, but for rounding to float.
  bool hasTaps(int64_t index, const Taps &taps) const;
  bool isIdentity() const;
  /// Whether each result is one of the inputs.
  bool isSelection() const;

  int64_t inputSize;
  std::vector<Taps> results;
};

/// A resampling whose taps recur, `stride` inputs further each time.
struct Period {
  static std::optional<Period> find(const Resampling &resampling,
                                    const Target &target);

  /// These are the first results' taps, as if the input had no ends.
  SmallVector<Taps> phases;
  int64_t stride;
};

/// Holds the results of `resampling`, for another to follow.
Encoding getIntermediateEncoding(TosaBuilder &tosa,
                                 const Resampling &resampling,
                                 const Encoding &input);

/// A depthwise convolution for each phase. `input` is `[N, spatial..., C]`, and
/// each of `axes`, the spatial ones, has a period.
EncodedValue resamplePeriodically(TosaBuilder &tosa, const EncodedValue &input,
                                  ArrayRef<Resampling> axes,
                                  const Encoding &to);

/// Any resampling of the last axis, as the product with a banded matrix.
EncodedValue resampleLastAxis(TosaBuilder &tosa, const EncodedValue &input,
                              const Resampling &resampling, const Encoding &to);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_RESAMPLE_H
