// How large the integers in a TOSA tensor can get, whatever the model's inputs.

#ifndef ARMEDGE_CONVERSION_RECIPES_BOUNDS_H
#define ARMEDGE_CONVERSION_RECIPES_BOUNDS_H

#include "Core/TosaBuilder.h"

namespace mlir::armedge {

/// The largest magnitude, after any zero point is taken off, as far as the ops
/// that give `value` tell. That of its type, where they do not.
double findBound(Value value);

/// Returns such a bound for each of the `count` elements of the last axis.
SmallVector<double> findChannelBounds(Value value, size_t count);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_BOUNDS_H
