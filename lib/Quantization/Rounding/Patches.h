// What the weights of a convolution or linear layer multiply.

#ifndef ARMEDGE_QUANTIZATION_ROUNDING_PATCHES_H
#define ARMEDGE_QUANTIZATION_ROUNDING_PATCHES_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// One column for each of up to a few hundred positions of the result, always
/// the same ones, with the values of `input` in the order of the weights.
HostTensor gatherPatches(Operation *layer, const HostTensor &input);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_ROUNDING_PATCHES_H
