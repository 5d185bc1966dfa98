// Computes the nodes that read only constants, as shape arithmetic does.

#ifndef ARMEDGE_IMPORT_CORE_FOLDING_H
#define ARMEDGE_IMPORT_CORE_FOLDING_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

struct FoldedResults {
  /// Null for a result that the ops do not compute from constants alone.
  SmallVector<HostTensor> tensors;
  /// Of all that was computed on the way.
  int64_t numElements = 0;
};

/// `ops` are those of one node, and null `results` are passed over. A constant
/// counts as its real values if `isReadable` allows it.
FoldedResults foldResults(llvm::iterator_range<Block::iterator> ops,
                          ArrayRef<Value> results,
                          function_ref<bool(Value)> isReadable);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_CORE_FOLDING_H
