// How small, and how wrong, weights get with fewer bits.

#ifndef ARMEDGE_MEASURE_WEIGHTLEVELS_H
#define ARMEDGE_MEASURE_WEIGHTLEVELS_H

#include "armedge/Quantization/Observers.h"

namespace mlir::armedge {

struct WeightLevel {
  /// The entropy of the codes, which is about what Vela compresses them to.
  double bits = 0;
  double squaredError = 0;
};

/// Of the stored tensor that `weight` observes, if it had `scheme`. Judged by
/// some of its channels.
WeightLevel estimateWeightLevel(ObserveOp weight, int64_t channelAxis,
                                const Scheme &scheme);

} // namespace mlir::armedge

#endif // ARMEDGE_MEASURE_WEIGHTLEVELS_H
