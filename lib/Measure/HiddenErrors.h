// Finds what a good SQNR of a whole output can hide.

#ifndef ARMEDGE_MEASURE_HIDDENERRORS_H
#define ARMEDGE_MEASURE_HIDDENERRORS_H

#include "armedge/Artifact/Manifest.h"
#include "armedge/Measure/ErrorMeter.h"

namespace mlir::armedge {

/// The text of a warning, if there is cause for one. `meter` has kept the
/// elements of `sampleCount` samples.
std::optional<std::string> findHiddenError(const ErrorMeter &meter,
                                           const Port &output,
                                           int64_t sampleCount);

} // namespace mlir::armedge

#endif // ARMEDGE_MEASURE_HIDDENERRORS_H
