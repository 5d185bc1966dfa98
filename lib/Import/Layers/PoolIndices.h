// Where a max pool has found its maxima, and putting values back there.

#ifndef ARMEDGE_IMPORT_LAYERS_POOLINDICES_H
#define ARMEDGE_IMPORT_LAYERS_POOLINDICES_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge {

/// The position of each window's first maximum, counted row by row within its
/// channel. `pooled` is the result of `armedge.pool` or `adaptive_pool`.
Value maxPoolIndices(NodeBuilder &node, Value pooled);

/// Zeros of the spatial `size`, with `values` at the `indices` within each
/// channel. Of equal indices, the last wins. If they come from
/// `maxPoolIndices`, they are never computed.
Value maxUnpool(NodeBuilder &node, Value values, Value indices,
                ArrayRef<int64_t> size);

/// The same into one axis of `length`, for indices that count through all
/// channels and images. Null unless they are the sum of `maxPoolIndices` and
/// the stored start of each channel.
Value tryFlatMaxUnpool(NodeBuilder &node, Value values, Value indices,
                       int64_t length);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LAYERS_POOLINDICES_H
