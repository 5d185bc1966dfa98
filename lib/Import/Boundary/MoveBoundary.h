// Gives a model that has been read the inputs, state and outputs that the user
// asks for.

#ifndef ARMEDGE_IMPORT_BOUNDARY_MOVEBOUNDARY_H
#define ARMEDGE_IMPORT_BOUNDARY_MOVEBOUNDARY_H

#include "Formats.h"

namespace mlir::armedge {

/// `options` as a reader must get them: the new values of state outlast its
/// choice of outputs.
Expected<ImportOptions> getReaderOptions(ImportOptions options);

/// Does what the reader of `format` has left of `options`, and makes all shapes
/// static. A failure comes with a diagnostic.
LogicalResult moveBoundary(ModuleOp module, const ModelFormat &format,
                           const ImportOptions &options);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_BOUNDARY_MOVEBOUNDARY_H
