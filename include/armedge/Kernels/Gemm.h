// The general product of float matrices.

#ifndef ARMEDGE_KERNELS_GEMM_H
#define ARMEDGE_KERNELS_GEMM_H

#include <cstdint>

namespace mlir::armedge {

/// A row-major matrix whose rows lie `stride` elements apart, to be read as it
/// is or transposed.
struct GemmOperand {
  const float *data;
  int64_t stride;
  bool transposed = false;
};

/// `result[rows, columns] (+)= lhs[rows, depth] * rhs[depth, columns]`.
///
/// It runs on the calling thread. Callers spread fixed tiles over the cores, so
/// that no result depends on their number.
void gemm(int64_t rows, int64_t columns, int64_t depth, GemmOperand lhs,
          GemmOperand rhs, float *result, int64_t resultStride,
          bool accumulate = false);

} // namespace mlir::armedge

#endif // ARMEDGE_KERNELS_GEMM_H
