// Finds finite masks, such as -1e9, that reach an output of the model.

#ifndef ARMEDGE_QUANTIZATION_CALIBRATION_OUTPUTMASKS_H
#define ARMEDGE_QUANTIZATION_CALIBRATION_OUTPUTMASKS_H

#include "Calibration/Measurements.h"

namespace mlir::armedge {

/// How far beyond the other values of an output a mask lies, over their span.
inline constexpr double kOutputMaskDepth = 1.0 / 16;

bool isReturned(ObserveOp observer);

/// If `exit` is an output with such a mask, the range that keeps the mask just
/// clear of the other values. It is open on a side without a mask.
std::optional<Range> findMaskWindow(ObserveOp exit,
                                    const Measurements &measurements);

/// Warns if the type of `exit` is too narrow for such a mask.
void warnOfCutMask(ObserveOp exit, const Measurements &measurements);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_CALIBRATION_OUTPUTMASKS_H
