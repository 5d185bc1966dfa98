// Stored matrices that add up a few neighbours each, as mel filters do.

#ifndef ARMEDGE_LEGALIZATION_UTILS_FILTERBANK_H
#define ARMEDGE_LEGALIZATION_UTILS_FILTERBANK_H

#include "armedge/Dialect/GraphBuilder.h"

namespace mlir::armedge {

/// A product with a matrix that is mostly 0, and nowhere negative.
struct FilterBank {
  /// Matches a linear op, a matrix product or a convolution of size 1, with no
  /// bias.
  static std::optional<FilterBank> of(Value value, bool preserveTrainable);
  /// The same for a matrix with any number of zeros, which may also be repeated
  /// for a batch.
  static std::optional<FilterBank> ofAnyForm(Value value);

  /// Takes a root of the input. The result has the bank's axis swapped with the
  /// last, and one more after that, along which its squares add up to the
  /// bank's result.
  Value buildTaps(Value root, GraphBuilder &graph) const;

  Value input;
  /// The filters run along this axis of the input and of the result.
  int64_t axis;
  ParameterOp stored;
  /// Each row is a filter.
  HostTensor matrix;
  /// No filter has more weights than this that are not 0.
  int64_t width = 0;
};

} // namespace mlir::armedge

#endif // ARMEDGE_LEGALIZATION_UTILS_FILTERBANK_H
