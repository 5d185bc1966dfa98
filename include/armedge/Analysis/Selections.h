// The ops that choose among a tensor's elements by their rank.

#ifndef ARMEDGE_ANALYSIS_SELECTIONS_H
#define ARMEDGE_ANALYSIS_SELECTIONS_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// Whether `op` takes so few of a sort's first elements that the NPU finds them
/// one by one.
bool isShortTopk(SliceOp op);

/// Whether `op` is a suppression, a longer topk, or a sort that gives
/// positions. These run on the CPU.
bool isSelection(Operation *op);

} // namespace mlir::armedge

#endif // ARMEDGE_ANALYSIS_SELECTIONS_H
