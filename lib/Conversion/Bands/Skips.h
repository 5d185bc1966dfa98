// Computes a tensor a second time, so that it need not wait for a late reader.

#ifndef ARMEDGE_CONVERSION_BANDS_SKIPS_H
#define ARMEDGE_CONVERSION_BANDS_SKIPS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::armedge::bands {

/// Takes the tensor for which that frees the most bytes. False if there is
/// none.
bool recomputeSkip(func::FuncOp function);

} // namespace mlir::armedge::bands

#endif // ARMEDGE_CONVERSION_BANDS_SKIPS_H
