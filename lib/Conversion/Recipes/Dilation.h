// Dilations above the NPU's own, rearranged so that they need no op for each
// phase.

#ifndef ARMEDGE_CONVERSION_RECIPES_DILATION_H
#define ARMEDGE_CONVERSION_RECIPES_DILATION_H

#include "Recipes/Convolution.h"

namespace mlir::armedge {

/// Declines if `conv`, whose windows are tight, is best as it is.
std::optional<EncodedValue> reduceDilation(TosaBuilder &tosa,
                                           const EncodedValue &input,
                                           const Convolution &conv,
                                           const Encoding &to);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_DILATION_H
