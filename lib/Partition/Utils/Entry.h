// What the passes that work on the entry function share.

#ifndef ARMEDGE_PARTITION_UTILS_ENTRY_H
#define ARMEDGE_PARTITION_UTILS_ENTRY_H

#include "armedge/Dialect/Ops.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::armedge {

/// The entry function, if it has a body of one block and no region has been
/// outlined from it yet. Otherwise null.
func::FuncOp findUndividedEntry(ModuleOp module);

/// Marks `op` as a conversion that the CPU does, unless it is marked already.
/// Returns whether that changed it.
bool markAsConversion(Operation *op);

} // namespace mlir::armedge

#endif // ARMEDGE_PARTITION_UTILS_ENTRY_H
