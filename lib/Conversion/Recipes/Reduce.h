// Sums and maxima along one axis, which stays with size 1.

#ifndef ARMEDGE_CONVERSION_RECIPES_REDUCE_H
#define ARMEDGE_CONVERSION_RECIPES_REDUCE_H

#include "Core/TosaBuilder.h"

namespace mlir::armedge {

/// `factor` times the sum, rounded once. For `to` of int32, see `convolve`.
EncodedValue sumAlong(TosaBuilder &tosa, const EncodedValue &input,
                      int64_t axis, double factor, const Encoding &to);

/// The largest or the smallest element. `input` may have any encoding.
EncodedValue findExtreme(TosaBuilder &tosa, const EncodedValue &input,
                         int64_t axis, bool smallest);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_REDUCE_H
