// Stored thresholds, which share the codes of what they are compared with.

#ifndef ARMEDGE_QUANTIZATION_RANGES_THRESHOLDS_H
#define ARMEDGE_QUANTIZATION_RANGES_THRESHOLDS_H

#include "Ranges/RangeChooser.h"

namespace mlir::armedge {

/// A threshold beyond the reach of `type` gets the last code, as saturated
/// values and masks do. This keeps its comparison from taking them for equal.
/// `exit` must be a threshold, and only the first call for it has an effect.
void settleFarThreshold(ObserveOp exit, Type type, const Statistics &compared);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_RANGES_THRESHOLDS_H
