// Takes apart what a model joins only to slice it again.

#ifndef ARMEDGE_PARTITION_JOINS_H
#define ARMEDGE_PARTITION_JOINS_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// Has each slice read the tensors that a concat or an update joined along its
/// axis, whatever movement lies between. A detector's head joins boxes and
/// scores, which must not share a scale. Returns whether anything changed.
bool sliceAheadOfJoins(func::FuncOp function);

} // namespace mlir::armedge

#endif // ARMEDGE_PARTITION_JOINS_H
