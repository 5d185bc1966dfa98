// Keeps the multipliers of a U55 busy on a kernel with an odd number of taps.

#ifndef ARMEDGE_CONVERSION_SPREADKERNEL_H
#define ARMEDGE_CONVERSION_SPREADKERNEL_H

#include "Core/TosaBuilder.h"

namespace mlir::armedge {

/// The NPU takes taps four at a time, so that 3x3 costs as much as 3x4. With
/// each half of a pixel as a pixel of its own, the kernel is 3x6 at a stride of
/// 2, and idles for 2 taps in 20. This rewrites `op` so, if that is chosen.
/// Whether the reshape is free shows only in the whole graph.
void spreadKernel(tosa::Conv2DOp op, TosaBuilder &tosa);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_SPREADKERNEL_H
