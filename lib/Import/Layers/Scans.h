// Running products and extremes, in as many steps as it takes to double a
// length of 1 up to that of the axis.

#ifndef ARMEDGE_IMPORT_LAYERS_SCANS_H
#define ARMEDGE_IMPORT_LAYERS_SCANS_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge {

/// `combine` is associative, and takes the later elements first.
Value scanAxis(NodeBuilder &node, Value input, int64_t axis,
               function_ref<Value(Value, Value)> combine);

Value runningProduct(NodeBuilder &node, Value input, int64_t axis);

/// `kind` is `max` or `min`.
Value runningExtreme(NodeBuilder &node, Value input, int64_t axis,
                     BinaryKind kind);

/// Where in `input` each of its running `extremes` was last seen.
Value locateRunningExtremes(NodeBuilder &node, Value input, Value extremes,
                            int64_t axis);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LAYERS_SCANS_H
