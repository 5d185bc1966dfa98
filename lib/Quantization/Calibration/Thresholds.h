// Stored thresholds, which share the codes of what they are compared with.

#ifndef ARMEDGE_QUANTIZATION_CALIBRATION_THRESHOLDS_H
#define ARMEDGE_QUANTIZATION_CALIBRATION_THRESHOLDS_H

#include "Calibration/Measurements.h"

namespace mlir::armedge {

/// If `use` of an observer is such a threshold, the values that it meets.
const Histogram *findCompared(OpOperand &use, const Measurements &measurements);

/// The range of `thresholds`, with a few codes more where they lie beyond the
/// `compared` values. A later value can then exceed them.
Range leaveRoomBeyondThreshold(Range thresholds, Range compared);

/// The same for the `range` of `exit`, if that is a threshold.
Range leaveRoomBeyondThreshold(ObserveOp exit, Range range,
                               const Measurements &measurements);

/// If `exit` is such a threshold, the observer of the values that it meets.
ObserveOp findComparedObserver(ObserveOp exit);

/// What is known of those values.
struct Compared {
  Type type;
  /// It may exceed the reach of the type.
  Range seen = {};
  bool hasLowMask = false;
  bool hasHighMask = false;
};

/// A threshold beyond the reach of its type gets the last code, as saturated
/// values and masks do. This keeps its comparison from taking them for equal.
/// `exit` must be a threshold, and only the first call for it has an effect.
void settleFarThreshold(ObserveOp exit, const Compared &compared);

/// The same for any `exit`, which may be no threshold.
void settleFarThreshold(ObserveOp exit, const Measurements &measurements);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_CALIBRATION_THRESHOLDS_H
