// The general product of float matrices.

#ifndef ARMEDGE_KERNELS_GEMM_H
#define ARMEDGE_KERNELS_GEMM_H

#include "llvm/ADT/STLFunctionalExtras.h"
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

/// A product of few rows waits for its weights to come from memory, which
/// several threads do faster. Calls `multiply` with the first column of each
/// one's share, and their number.
void shareColumns(int64_t columns, int64_t depth,
                  llvm::function_ref<void(int64_t, int64_t)> multiply);

} // namespace mlir::armedge

#endif // ARMEDGE_KERNELS_GEMM_H
