// Finds where an elementwise function goes flat.

#ifndef ARMEDGE_ANALYSIS_SATURATION_H
#define ARMEDGE_ANALYSIS_SATURATION_H

#include "armedge/Analysis/Range.h"
#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// The arguments beyond which 16 bits would show no more change in the result
/// of `function`, if that saturates at `limits`. A side is infinite where the
/// result never settles.
Range findSaturation(Operation *function, Range limits);

} // namespace mlir::armedge

#endif // ARMEDGE_ANALYSIS_SATURATION_H
