// Rewrites of TOSA that another tool wrote into what armedge would emit.

#ifndef ARMEDGE_PARTITION_UTILS_FOREIGNTOSA_H
#define ARMEDGE_PARTITION_UTILS_FOREIGNTOSA_H

#include "armedge/Dialect/Ops.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::armedge {

/// Gives the arguments of `body` these shapes, and all other values the static
/// shapes that follow. Emits an error if there are none.
LogicalResult makeShapesStatic(Block &body, ArrayRef<Shape> inputShapes);

/// Replaces quantized and unsigned element types by their signless storage.
void useStorageTypes(Block &body);

/// Adds the patterns that replace each reshape of a constant by a constant, as
/// weights must be, and each size of -1 by the static size that it stands for.
void populateForeignTosaPatterns(RewritePatternSet &patterns);

} // namespace mlir::armedge

#endif // ARMEDGE_PARTITION_UTILS_FOREIGNTOSA_H
