// Lets the steps of a recurrent layer share their constants. With ranges of its
// own, each step would need its own tables, and its own scales for the weights.

#ifndef ARMEDGE_QUANTIZATION_RANGES_RECURRENTSTEPS_H
#define ARMEDGE_QUANTIZATION_RANGES_RECURRENTSTEPS_H

#include "armedge/Quantization/Observers.h"

namespace mlir::armedge {

/// The name of the recurrent layer or cell that `op` is a part of, or "".
StringRef getRecurrentLayer(Operation *op);

/// Joins those of `groups`, which have their types, that stand in the same
/// place beside a function or weight of one recurrent layer, and whose ranges
/// are alike. Returns only what it has joined.
std::vector<ObserverGroup> joinAlikeSteps(ArrayRef<ObserverGroup> groups);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_RANGES_RECURRENTSTEPS_H
