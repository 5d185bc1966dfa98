// Products of matrices, of any depth and width.

#ifndef ARMEDGE_CONVERSION_RECIPES_PRODUCTS_H
#define ARMEDGE_CONVERSION_RECIPES_PRODUCTS_H

#include "Recipes/Filter.h"

namespace mlir::armedge {

/// `convolve` with a 1x1 filter, also where `[1, H, W, C]` has more channels
/// than the NPU takes.
EncodedValue mixChannels(TosaBuilder &tosa, const EncodedValue &pixels,
                         const Filter &filter, const Encoding &to);

/// `[batch, M, K]` by `[batch, K, N]`.
EncodedValue multiplyMatrices(TosaBuilder &tosa, const EncodedValue &lhs,
                              const EncodedValue &rhs, const Encoding &to);

/// The same for signed codes by int8 of at most 127 in magnitude, but with the
/// sums as they stand, in int32. They must fit that.
EncodedValue sumProductsExactly(TosaBuilder &tosa, const EncodedValue &lhs,
                                const EncodedValue &rhs);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_PRODUCTS_H
