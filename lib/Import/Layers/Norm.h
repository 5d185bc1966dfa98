// The norms of a network, for every importer. A weight or bias may be null.

#ifndef ARMEDGE_IMPORT_LAYERS_NORM_H
#define ARMEDGE_IMPORT_LAYERS_NORM_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge {

/// `weight` and `bias` broadcast to the input.
Value layerNorm(NodeBuilder &node, Value input, ArrayRef<int64_t> axes,
                Value weight, Value bias, double eps, bool uncentered = false);

/// As `layerNorm`, with a weight and bias for each channel of axis 1.
Value channelNorm(NodeBuilder &node, Value input, ArrayRef<int64_t> axes,
                  Value weight, Value bias, double eps);

Value groupNorm(NodeBuilder &node, Value input, int64_t groups, Value weight,
                Value bias, double eps);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LAYERS_NORM_H
