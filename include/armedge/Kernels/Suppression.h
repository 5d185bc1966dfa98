// Non-maximum suppression.

#ifndef ARMEDGE_KERNELS_SUPPRESSION_H
#define ARMEDGE_KERNELS_SUPPRESSION_H

#include "armedge/Support/HostTensor.h"

namespace mlir::armedge {

/// For each row of `scores`, the int64 positions of the first `count` of the
/// float `boxes` that are kept, and then -1. The bools `eligible` may be null.
HostTensor suppressOverlaps(const HostTensor &boxes, const HostTensor &scores,
                            const HostTensor &eligible, double threshold,
                            int64_t count);

} // namespace mlir::armedge

#endif // ARMEDGE_KERNELS_SUPPRESSION_H
