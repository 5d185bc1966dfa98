// Tells which of a tensor's values are worth any codes.

#ifndef ARMEDGE_QUANTIZATION_CALIBRATION_WINDOW_H
#define ARMEDGE_QUANTIZATION_CALIBRATION_WINDOW_H

#include "Calibration/Measurements.h"

namespace mlir::armedge {

/// The reals that `observer`, which may be null, keeps apart as far as is
/// known.
Range getKnownReach(ObserveOp observer);

/// The range beyond which values of `exit` cannot arise, or make no difference
/// to its readers. Readers that have their types already narrow it most.
Range getWindow(ObserveOp exit, const Measurements &measurements);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_CALIBRATION_WINDOW_H
