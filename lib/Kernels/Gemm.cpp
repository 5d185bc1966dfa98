#include "armedge/Kernels/Gemm.h"
#include "WindowLoops.h"
#include "armedge/Kernels/VectorLoops.h"
#include "llvm/Support/Parallel.h"

namespace mlir::armedge {

/// A block of the right-hand side is packed at a time, and stays in the cache.
static constexpr int64_t kBlockDepth = 384, kBlockColumns = 128;

/// Treats the product as a pointwise convolution: the rows of `lhs` are the
/// filters, and the columns of `rhs` the positions.
static void multiplyInBlocks(int64_t columns, int64_t depth, GemmOperand rhs,
                             Filters lhs) {
  const WindowLoops &loops = WindowLoops::get();
  int64_t height =
      llvm::divideCeil(depth, llvm::divideCeil(depth, kBlockDepth));
  int64_t spacing = getCacheSpacing(height * loops.lanes);
  auto storage = HostTensor::filled(
      DType::F32,
      spacing * llvm::divideCeil(std::min(columns, kBlockColumns), loops.lanes),
      0);
  float *packed = storage.mutableValues<float>().data();
  std::vector<int64_t> taps = loops.getPackedTaps(height);
  SmallVector<WindowLayout::Run, 32> runs;
  for (int64_t left = 0; left < columns; left += kBlockColumns) {
    runs.clear();
    for (int64_t at = left; at < std::min(columns, left + kBlockColumns);
         at += loops.lanes)
      runs.push_back({int64_t(runs.size()) * spacing, at,
                      std::min(loops.lanes, columns - at)});
    Filters filters = lhs;
    for (int64_t top = 0; top < depth; top += height) {
      ArrayRef<int64_t> rows = ArrayRef(taps).take_front(depth - top);
      if (rhs.transposed)
        for (WindowLayout::Run run : runs)
          VectorLoops::get().transpose(rhs.data + run.plain * rhs.stride + top,
                                       rhs.stride, packed + run.arranged,
                                       loops.lanes, run.length,
                                       int64_t(rows.size()));
      else
        for (auto [row, tap] : llvm::enumerate(rows))
          loops.arrange(rhs.data + (top + row) * rhs.stride, runs, 1,
                        packed + tap);
      filters.weights = lhs.weights + top;
      loops.convolve({packed, rows, runs}, filters);
      filters.accumulates = true;
    }
  }
}

void gemm(int64_t rows, int64_t columns, int64_t depth, GemmOperand lhs,
          GemmOperand rhs, float *result, int64_t resultStride,
          bool accumulate) {
  const VectorLoops &loops = VectorLoops::get();
  HostTensor upright;
  if (lhs.transposed) {
    upright = HostTensor::allocate(DType::F32, {rows, getCacheSpacing(depth)});
    float *to = upright.mutableValues<float>().data();
    loops.transpose(lhs.data, lhs.stride, to, upright.getDim(1), depth, rows);
    lhs = {to, upright.getDim(1)};
  }
  // Few rows would not repay the packing of `rhs`.
  if (depth > 0 && (rhs.transposed || rows > 2))
    return multiplyInBlocks(columns, depth, rhs,
                            {rows, lhs.data, lhs.stride, /*biases=*/nullptr,
                             result, resultStride, accumulate});
  for (int64_t row = 0; row < rows; ++row, result += resultStride) {
    std::fill_n(result, accumulate ? 0 : columns, 0.0f);
    for (int64_t k = 0; k < depth; ++k)
      loops.addScaled(ArrayRef(rhs.data + k * rhs.stride, columns),
                      lhs.data[row * lhs.stride + k], result);
  }
}

void shareColumns(int64_t columns, int64_t depth,
                  llvm::function_ref<void(int64_t, int64_t)> multiply) {
  // Whole vectors keep the bits independent of the number of threads.
  static constexpr int64_t kLeastWeights = 1 << 17, kAlignment = 64;
  int64_t shares = std::min<int64_t>(columns * depth / kLeastWeights,
                                     llvm::parallel::getThreadCount());
  if (shares <= 1)
    return multiply(0, columns);
  int64_t size = llvm::alignTo(llvm::divideCeil(columns, shares), kAlignment);
  llvm::parallelFor(0, llvm::divideCeil(columns, size), [&](size_t share) {
    int64_t first = int64_t(share) * size;
    multiply(first, std::min(size, columns - first));
  });
}

} // namespace mlir::armedge
