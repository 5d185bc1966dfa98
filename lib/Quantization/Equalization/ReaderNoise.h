// Estimates the noise in the result of a weighted op whose input is equalized.

#ifndef ARMEDGE_QUANTIZATION_EQUALIZATION_READERNOISE_H
#define ARMEDGE_QUANTIZATION_EQUALIZATION_READERNOISE_H

#include "Equalization/ChannelStatistics.h"
#include "armedge/Dialect/Scheme.h"

namespace mlir::armedge {

/// Each noise is 12 times a squared error, summed over the result's channels:
/// rounding to a step of 1 gives a noise of 1.
class ReaderNoise {
public:
  ReaderNoise(WeightedOpInterface reader, size_t channels);

  /// The noise from rounding the weights, once they have divided by `factors`.
  double ofWeights(const ChannelStatistics &input,
                   ArrayRef<double> factors) const;

  Scheme scheme;
  /// The result takes the noise of each input channel this many times.
  std::vector<double> energies;

private:
  struct Kernel {
    int32_t channel;
    float largest;
  };

  std::vector<Kernel> kernels;
  int64_t inputsPerOutput;
  int64_t taps;
};

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_EQUALIZATION_READERNOISE_H
