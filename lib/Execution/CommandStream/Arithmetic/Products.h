// The inner loop of convolutions and matrix products, on pairs of int16.

#ifndef ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_ARITHMETIC_PRODUCTS_H
#define ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_ARITHMETIC_PRODUCTS_H

#include <cstdint>

namespace mlir::armedge::npu {

/// The sums of a few pixels for a panel of output channels.
struct ProductBlock {
  static constexpr int kPixels = 4, kPanel = 32;

  /// Pair `k` of a pixel lies at `pixels[p] + offsets[k]`.
  const int16_t *pixels[kPixels];
  const int32_t *offsets;
  /// As `[pair][kPanel][2]`.
  const int16_t *weights;
  /// No more than int32 can sum.
  int64_t pairs;
  /// The channels of the panel that are needed.
  int64_t channels;
  alignas(64) int32_t sums[kPixels][kPanel];
};

void sumProducts(ProductBlock &block);

} // namespace mlir::armedge::npu

#endif // ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_ARITHMETIC_PRODUCTS_H
