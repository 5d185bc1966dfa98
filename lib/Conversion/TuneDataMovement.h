// Cheaper ways for an NPU to move data, which show only in a whole graph.

#ifndef ARMEDGE_CONVERSION_TUNEDATAMOVEMENT_H
#define ARMEDGE_CONVERSION_TUNEDATAMOVEMENT_H

#include "Core/Alternatives.h"
#include "armedge/Support/Target.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::armedge {

/// This is the work of `armedge-tune-data-movement`. Lowering ends with it, so
/// that one list of alternatives serves both.
void tuneDataMovement(func::FuncOp function, const Target &target,
                      Alternatives &alternatives);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_TUNEDATAMOVEMENT_H
