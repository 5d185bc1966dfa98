#ifndef ARMEDGE_LIB_DRIVER_STOREDPROGRAM_H
#define ARMEDGE_LIB_DRIVER_STOREDPROGRAM_H

#include "armedge/Driver/CompiledModel.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::armedge {

/// The program in the MLIR file `name`, whose regions are the given ones.
Expected<std::unique_ptr<Program>>
loadStoredProgram(const FileMap &files, const std::string &name,
                  ArrayRef<NpuRegion> regions);

/// Erases the body, but for the layers that its ops stem from, which a TOSA
/// file cannot hold.
void reduceToDeclaration(func::FuncOp region);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_DRIVER_STOREDPROGRAM_H
