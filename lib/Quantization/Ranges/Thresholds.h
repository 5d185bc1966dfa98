// Stored thresholds, which share the codes of what they are compared with.

#ifndef ARMEDGE_QUANTIZATION_RANGES_THRESHOLDS_H
#define ARMEDGE_QUANTIZATION_RANGES_THRESHOLDS_H

#include "Ranges/RangeChooser.h"

namespace mlir::armedge {

/// A threshold beyond the reach of `type` gets the last code, as saturated
/// values and masks do. This keeps its comparison from taking them for equal.
///
/// Each element of the threshold that lies beyond both the reach and all values
/// seen is settled in one of two ways. If the `compared` values hold no
/// infinity on its side, none can pass it, and the comparison gets that fixed
/// result. If they do, the threshold moves to the last code but one, which
/// leaves the last to the infinity.
///
/// `exit` must be a threshold, and only the first call for it has an effect.
void settleFarThreshold(ObserveOp exit, Type type, const Statistics &compared);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_RANGES_THRESHOLDS_H
