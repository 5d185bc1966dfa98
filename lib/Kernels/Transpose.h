#ifndef ARMEDGE_KERNELS_TRANSPOSE_H
#define ARMEDGE_KERNELS_TRANSPOSE_H

#include <cstdint>

namespace mlir::armedge {

/// `to[c * toStride + r] = from[r * fromStride + c]`.
void transposeMatrix(const float *from, int64_t fromStride, float *to,
                     int64_t toStride, int64_t rows, int64_t columns);

} // namespace mlir::armedge

#endif // ARMEDGE_KERNELS_TRANSPOSE_H
