// Estimates of what the host's evaluation costs. Budgets are set in these and
// not in seconds, so that results do not depend on the machine.

#ifndef ARMEDGE_ANALYSIS_WORK_H
#define ARMEDGE_ANALYSIS_WORK_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// Of a convolution or a matrix product; 0 for any other op.
int64_t countMultiplications(Operation *op);

/// About what it takes the host to compute `op`, in multiplications.
double estimateWork(Operation *op);

/// The same for all ops of `module`, each taken once.
double estimateTotalWork(ModuleOp module);

} // namespace mlir::armedge

#endif // ARMEDGE_ANALYSIS_WORK_H
