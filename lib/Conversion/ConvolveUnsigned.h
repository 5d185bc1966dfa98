// Spares a uint8 input the pass that makes it int8.

#ifndef ARMEDGE_CONVERSION_CONVOLVEUNSIGNED_H
#define ARMEDGE_CONVERSION_CONVOLVEUNSIGNED_H

#include "Core/TosaBuilder.h"

namespace mlir::armedge {

/// Vela lets a convolution read uint8 only through a RESCALE to a zero point of
/// 0, which in int8 suits no zero point but 128. In int16 it suits all, and the
/// U55 still convolves 8 bits. This rewrites `op` so, if that is exact and `op`
/// alone reads the input. The old ops are left without users.
void convolveUnsigned(tosa::Conv2DOp op, TosaBuilder &tosa);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_CONVOLVEUNSIGNED_H
