#include "Core/StoredData.h"
#include "armedge/Support/Limits.h"
#include <cmath>

namespace mlir::armedge {

bool isWithinLimits(ArrayRef<int64_t> shape) {
  // A double cannot overflow.
  double extent = 1;
  for (int64_t size : shape)
    extent *= size < 0 ? INFINITY : std::max<int64_t>(size, 1);
  return extent <= kMaxTensorElements && shape.size() <= kMaxTensorRank;
}

bool hasNaN(const HostTensor &tensor) {
  // Without an early exit, the loop vectorizes.
  return tensor.getDType() == DType::F32 &&
         llvm::count_if(tensor.values<float>(),
                        [](float value) { return std::isnan(value); });
}

float widenBfloat(uint16_t bits) {
  return llvm::bit_cast<float>(uint32_t(bits) << 16);
}

} // namespace mlir::armedge
