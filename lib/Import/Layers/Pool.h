// Pools with any padding, for the formats that allow more than PyTorch.

#ifndef ARMEDGE_IMPORT_LAYERS_POOL_H
#define ARMEDGE_IMPORT_LAYERS_POOL_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge {

/// Each list has an entry for each spatial axis.
struct Pooling {
  PoolKind kind;
  Shape kernel, stride, dilation, before, after;
  /// Adds a window that ends beyond the padding, if it starts before that.
  bool roundsUp = false;
  /// Whether an average counts its padding, as zeros.
  bool countsPadding = false;
};

/// `input` is `[N, C, spatial...]`, of a static shape.
Value buildPool(NodeBuilder &node, Value input, const Pooling &pooling);

/// The padding in all with which a window gives `ceil(size / stride)` results.
int64_t getSamePadding(int64_t size, int64_t kernel, int64_t stride,
                       int64_t dilation);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LAYERS_POOL_H
