// Treats an op as a function of one number.

#ifndef ARMEDGE_EXECUTION_TABULATE_H
#define ARMEDGE_EXECUTION_TABULATE_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// What an elementwise op on one tensor makes of the real numbers `arguments`,
/// whatever its own shape and quantization.
Expected<HostTensor> evaluateOn(Operation *op, const HostTensor &arguments);

/// The same for an op with several operands, whose `arguments` have one shape.
Expected<HostTensor> evaluateOn(Operation *op, ArrayRef<HostTensor> arguments);

} // namespace mlir::armedge

#endif // ARMEDGE_EXECUTION_TABULATE_H
