// Repairs the paths of modules that an export has recorded wrongly.

#ifndef ARMEDGE_IMPORT_GRAPH_MODULEPATHS_H
#define ARMEDGE_IMPORT_GRAPH_MODULEPATHS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::armedge {

/// Where modules share a child, an export may record that child by its first
/// path wherever it is called, and in a rebound `forward` any child by its
/// attribute alone. This gives such a call a path below that of its caller.
void qualifyModulePaths(func::FuncOp function);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_GRAPH_MODULEPATHS_H
