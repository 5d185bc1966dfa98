#include "Arithmetic/Products.h"

#include <cstring>

// Highway includes this file once for each instruction set. Vectors of an
// unknown size cannot be kept in arrays, and a lone lane holds no pair.
#define HWY_DISABLED_TARGETS                                                   \
  (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 |    \
   HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Arithmetic/Products.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace mlir::armedge::npu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr int kPixels = ProductBlock::kPixels, kPanel = ProductBlock::kPanel;

#if HWY_TARGET == HWY_SCALAR
void sumBlock(ProductBlock &block) {
  std::memset(block.sums, 0, sizeof block.sums);
  for (int64_t k = 0; k < block.pairs; ++k)
    for (int p = 0; p < kPixels; ++p) {
      const int16_t *pair = block.pixels[p] + block.offsets[k];
      const int16_t *weights = block.weights + 2 * k * kPanel;
      for (int64_t c = 0; c < block.channels; ++c)
        block.sums[p][c] +=
            pair[0] * weights[2 * c] + pair[1] * weights[2 * c + 1];
    }
}
#else
void sumBlock(ProductBlock &block) {
  hn::CappedTag<int32_t, kPanel / 2> wide;
  hn::Repartition<int16_t, decltype(wide)> narrow;
  constexpr int64_t kLanes = hn::MaxLanes(decltype(wide)());
  for (int64_t first = 0; first < block.channels; first += 2 * kLanes) {
    // Some instruction sets keep a part of each sum in a second vector.
    hn::Vec<decltype(wide)> sums[kPixels][2], rests[kPixels][2];
    for (int p = 0; p < kPixels; ++p)
      sums[p][0] = sums[p][1] = rests[p][0] = rests[p][1] = hn::Zero(wide);
    const int16_t *weights = block.weights + 2 * first;
    for (int64_t k = 0; k < block.pairs;
         ++k, weights += ptrdiff_t(2) * kPanel) {
      auto low = hn::LoadU(narrow, weights);
      auto high = hn::LoadU(narrow, weights + 2 * kLanes);
      HWY_UNROLL(4)
      for (int p = 0; p < kPixels; ++p) {
        int32_t bits;
        std::memcpy(&bits, block.pixels[p] + block.offsets[k], sizeof bits);
        auto pair = hn::BitCast(narrow, hn::Set(wide, bits));
        sums[p][0] = hn::ReorderWidenMulAccumulate(wide, pair, low, sums[p][0],
                                                   rests[p][0]);
        sums[p][1] = hn::ReorderWidenMulAccumulate(wide, pair, high, sums[p][1],
                                                   rests[p][1]);
      }
    }
    for (int p = 0; p < kPixels; ++p)
      for (int half = 0; half < 2; ++half)
        hn::StoreU(hn::RearrangeToOddPlusEven(sums[p][half], rests[p][half]),
                   wide, &block.sums[p][first + half * kLanes]);
  }
}
#endif

} // namespace
} // namespace mlir::armedge::npu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mlir::armedge::npu {

HWY_EXPORT(sumBlock);

void sumProducts(ProductBlock &block) { HWY_DYNAMIC_DISPATCH(sumBlock)(block); }

} // namespace mlir::armedge::npu
#endif // HWY_ONCE
