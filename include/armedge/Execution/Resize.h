#ifndef ARMEDGE_EXECUTION_RESIZE_H
#define ARMEDGE_EXECUTION_RESIZE_H

#include "armedge/Dialect/Ops.h"
#include "armedge/Kernels/Interpolation.h"

namespace mlir::armedge {

/// Evaluation and lowering share it, so that they pick the same pixels.
Interpolation getInterpolation(ResizeOp op);

} // namespace mlir::armedge

#endif // ARMEDGE_EXECUTION_RESIZE_H
