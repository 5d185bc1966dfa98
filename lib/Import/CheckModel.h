// What a model that comes as MLIR or TOSA must fulfil beyond its verifiers. The
// importer sees to the same for a `.pt2` file.

#ifndef ARMEDGE_LIB_IMPORT_CHECKMODEL_H
#define ARMEDGE_LIB_IMPORT_CHECKMODEL_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::armedge {

/// Whether MLIR's parser, which recurses, can take `text`.
bool hasShallowNesting(StringRef text);

/// Checks the limits, and that functions are single blocks that do not recurse.
LogicalResult checkModel(ModuleOp module);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_IMPORT_CHECKMODEL_H
