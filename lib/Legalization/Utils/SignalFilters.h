// The filters that a signal passes before its spectrum is taken.

#ifndef ARMEDGE_LEGALIZATION_UTILS_SIGNALFILTERS_H
#define ARMEDGE_LEGALIZATION_UTILS_SIGNALFILTERS_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// Gives 14-bit weights to the convolutions of one channel that lead to
/// `signal`, such as a resampler, whose rounding would add tones to it.
void widenSignalFilters(Value signal);

} // namespace mlir::armedge

#endif // ARMEDGE_LEGALIZATION_UTILS_SIGNALFILTERS_H
