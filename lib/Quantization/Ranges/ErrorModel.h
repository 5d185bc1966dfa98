// Estimates what a range costs a tensor, from its histogram.

#ifndef ARMEDGE_QUANTIZATION_RANGES_ERRORMODEL_H
#define ARMEDGE_QUANTIZATION_RANGES_ERRORMODEL_H

#include "Ranges/Histogram.h"
#include "armedge/Quantization/Observers.h"

namespace mlir::armedge {

/// The noise in what the readers of a tensor make of it, relative to the
/// signal.
class ErrorModel {
public:
  /// `responses` holds what the readers make of each bin's value.
  ErrorModel(ArrayRef<Histogram::Bin> bins, ArrayRef<double> responses);

  /// Of saturating at `bound`, which is a lower bound if it is negative.
  double getClippingError(double bound) const;

  /// Of rounding to steps of 1. It grows with the square of the step.
  double getRoundingError() const { return roundingError; }

private:
  /// Over the bins from the outermost up to and including this one.
  struct Tail {
    double magnitude;
    double response;
    double count;
    double sum;
    double sumOfSquares;
  };

  /// Both in descending order of magnitude.
  std::vector<Tail> negative, positive;
  double power = 0;
  double roundingError = 0;
};

/// The part of `full` whose codes give the least error summed over `models`.
Range findLeastErrorRange(ArrayRef<ErrorModel> models, Range full,
                          const QuantSpec &spec);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_RANGES_ERRORMODEL_H
