// Pools of floats in the shape `[N, C, spatial...]`.

#ifndef ARMEDGE_KERNELS_POOLING_H
#define ARMEDGE_KERNELS_POOLING_H

#include "armedge/Kernels/Reduction.h"
#include "armedge/Kernels/Windows.h"

namespace mlir::armedge {

HostTensor poolMax(const HostTensor &input, const Windows &windows);

/// Divides each window's sum by `divisor`, or else by the number of its taps
/// that lie in the image or, unless that is excluded, in the padding, which is
/// `padBefore` on both sides.
HostTensor poolAverage(const HostTensor &input, const Windows &windows,
                       bool excludePadding, std::optional<int64_t> divisor);

HostTensor poolAdaptively(HostTensor tensor, ArrayRef<int64_t> size,
                          Reduction reduction);

} // namespace mlir::armedge

#endif // ARMEDGE_KERNELS_POOLING_H
