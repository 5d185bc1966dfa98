#include "Kernel.h"

#include "llvm/Support/Parallel.h"

namespace mlir::armedge::tosa_kernels {

SmallVector<int64_t> OpInfo::getIntegers(unsigned index) const {
  HostTensor wide = operands[index].constant.cast(DType::I64);
  return SmallVector<int64_t>(wide.values<int64_t>());
}

Error makeTypeError() {
  return makeError("TOSA does not define it for these element types");
}

Error makeShapeError() {
  return makeError("its shapes and attributes do not agree");
}

Error makeUnpredictableError(StringRef problem) {
  return makeError("{0}, so TOSA leaves the result unpredictable; keep the "
                   "values that reach this op within its range",
                   problem);
}

void forEachTile(int64_t count, int64_t tileSize,
                 function_ref<void(int64_t, int64_t)> body) {
  tileSize = std::max<int64_t>(tileSize, 1);
  if (count <= tileSize)
    return body(0, count);
  llvm::parallelFor(0, llvm::divideCeil(count, tileSize), [&](size_t tile) {
    int64_t begin = int64_t(tile) * tileSize;
    body(begin, std::min(count, begin + tileSize));
  });
}

Expected<HostTensor> narrowSums(const HostTensor &sums, DType dtype) {
  uint64_t half = uint64_t(1) << (dtype == DType::I64 ? 47 : 31);
  uint64_t bits = 0;
  for (int64_t sum : sums.values<int64_t>())
    bits |= uint64_t(sum) + half;
  if (bits >= 2 * half)
    return makeUnpredictableError("a sum overflows");
  return sums.cast(dtype);
}

} // namespace mlir::armedge::tosa_kernels
