// The canonicalization of reshapes that armedge-fuse-views applies by itself.

#ifndef ARMEDGE_DIALECT_RESHAPECHAINS_H
#define ARMEDGE_DIALECT_RESHAPECHAINS_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// Merges the reshapes of a chain of elementwise ops into `first`, its start.
LogicalResult fuseReshapeChain(ReshapeOp first, PatternRewriter &rewriter);

} // namespace mlir::armedge

#endif // ARMEDGE_DIALECT_RESHAPECHAINS_H
