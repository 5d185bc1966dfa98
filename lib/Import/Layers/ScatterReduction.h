// Scatters whose positions may repeat. They compare each index with each
// position, and so need no op that writes.

#ifndef ARMEDGE_IMPORT_LAYERS_SCATTERREDUCTION_H
#define ARMEDGE_IMPORT_LAYERS_SCATTERREDUCTION_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge {

struct ScatterReduction {
  ReduceKind kind;
  int64_t axis;
  /// Whether an element of the input takes part where values reach it.
  bool includesInput = true;
  /// Whether no inference and no training changes the indices.
  bool hasFixedIndices = false;
};

/// As `torch.scatter_reduce`. `indices` may be negative. `values` is at least
/// as large as they are, or has rank 0.
Value scatterReduce(NodeBuilder &node, Value input, Value indices, Value values,
                    const ScatterReduction &how);

/// As `torch.index_reduce`: one index for each slice of `values`.
Value indexReduce(NodeBuilder &node, Value input, Value indices, Value values,
                  const ScatterReduction &how);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LAYERS_SCATTERREDUCTION_H
