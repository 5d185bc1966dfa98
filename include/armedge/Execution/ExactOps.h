// The ops whose evaluation other code can repeat to the last bit.

#ifndef ARMEDGE_EXECUTION_EXACTOPS_H
#define ARMEDGE_EXECUTION_EXACTOPS_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// Whether `op` only moves, compares, converts or ranks elements, or does
/// arithmetic whose result IEEE 754 fixes. Other functions, and the order of a
/// long sum of floats, are the host's own. A model's tail consists of such ops,
/// and the emitted C can hold them all.
bool isExactlyRepeatable(Operation *op);

} // namespace mlir::armedge

#endif // ARMEDGE_EXECUTION_EXACTOPS_H
