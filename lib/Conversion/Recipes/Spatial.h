// Convolutions in one to three dimensions, built from those in two.

#ifndef ARMEDGE_CONVERSION_RECIPES_SPATIAL_H
#define ARMEDGE_CONVERSION_RECIPES_SPATIAL_H

#include "Recipes/Filter.h"

namespace mlir::armedge {

/// The input is `[N, spatial..., C]`, the weights are
/// `[outputs, kernel..., inputs / groups]`, and `axes` are the spatial ones.
EncodedValue convolveSpatial(TosaBuilder &tosa, const EncodedValue &input,
                             const Filter &filter, const Encoding &to,
                             ArrayRef<WindowAxis> axes);

/// Each element adds its multiple of the kernel to the result, a stride from
/// the last. The padding is cut off the result. The operands are laid out
/// as for `convolveSpatial`.
EncodedValue convolveTransposed(TosaBuilder &tosa, const EncodedValue &input,
                                const Filter &filter, const Encoding &to,
                                ArrayRef<WindowAxis> axes);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_SPATIAL_H
