// A transposed convolution, as one plain convolution for each phase.

#ifndef ARMEDGE_CONVERSION_RECIPES_TRANSPOSEDCONVOLUTION_H
#define ARMEDGE_CONVERSION_RECIPES_TRANSPOSEDCONVOLUTION_H

#include "Recipes/Filter.h"

namespace mlir::armedge {

/// Each element adds its multiple of the kernel to the result, a stride from
/// the last. The padding is cut off the result. The operands are laid out
/// as for `convolveSpatial`.
EncodedValue convolveTransposed(TosaBuilder &tosa, const EncodedValue &input,
                                const Filter &filter, const Encoding &to,
                                ArrayRef<WindowAxis> axes);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_TRANSPOSEDCONVOLUTION_H
