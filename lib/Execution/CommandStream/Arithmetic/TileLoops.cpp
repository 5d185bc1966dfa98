#include "Arithmetic/TileLoops.h"

#include <bit>
#include <cstring>
#include <numeric>

#define HWY_TARGET_INCLUDE "Arithmetic/TileLoops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace mlir::armedge::npu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr int kPixels = ProductBlock::kPixels, kPanel = ProductBlock::kPanel;

using BlockSums = int32_t[kPixels][kPanel];

// A lone lane holds no pair.
#if HWY_TARGET == HWY_SCALAR
void sumBlock(const ProductBlock &block, BlockSums &out) {
  std::memset(out, 0, sizeof out);
  for (int64_t k = 0; k < block.pairs; ++k)
    for (int p = 0; p < kPixels; ++p) {
      const int16_t *pair = block.pixels[p] + block.offsets[k];
      const int16_t *weights = block.weights + 2 * k * kPanel;
      for (int64_t c = 0; c < block.channels; ++c)
        out[p][c] += pair[0] * weights[2 * c] + pair[1] * weights[2 * c + 1];
    }
}
#else
void sumBlock(const ProductBlock &block, BlockSums &out) {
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
                   wide, &out[p][first + half * kLanes]);
  }
}
#endif

void addProducts(const ProductBlock &block, int64_t pixels, int64_t stride,
                 int64_t *out) {
  alignas(64) BlockSums sums;
  sumBlock(block, sums);
  for (int64_t p = 0, channels = block.channels; p < pixels; ++p)
    for (int64_t c = 0; c < channels; ++c)
      out[p * stride + c] += sums[p][c];
}

void addDepthwiseProducts(const int16_t *window, ArrayRef<int32_t> taps,
                          const int16_t *weights, TileValues out) {
  for (int32_t tap : taps) {
    for (size_t c = 0; c < out.size(); ++c)
      out[c] += int64_t(window[tap + c] * weights[c]);
    weights += out.size();
  }
}

template <typename Function>
void pairUp(TileValues a, const int64_t *b, Function function) {
  for (size_t i = 0; i < a.size(); ++i)
    a[i] = function(a[i], b[i]);
}

/// A comparison gives -1 for true.
template <typename Predicate>
void compare(TileValues a, const int64_t *b, Predicate holds) {
  pairUp(a, b, [=](int64_t x, int64_t y) { return -int64_t(holds(x, y)); });
}

void combine(const Elementwise &work, int bits, TileValues a,
             const int64_t *b) {
  using enum Elementwise::Mode;
  switch (work.mode) {
  case Mul:
    // Both are known to fit 32 bits, for which there is an instruction.
    return pairUp(a, b, [](int64_t x, int64_t y) {
      return int64_t(int32_t(x)) * int32_t(y);
    });
  case Add:
  case LeakyRelu:
    return pairUp(a, b, std::plus());
  case Sub:
    return pairUp(a, b, std::minus());
  case Div:
    return pairUp(a, b, std::divides());
  case Min:
    return pairUp(a, b, std::ranges::min);
  case Max:
    return pairUp(a, b, std::ranges::max);
  case Abs:
    return pairUp(a, a.data(), [](int64_t x, int64_t) { return std::abs(x); });
  case Clz:
    return pairUp(a, a.data(), [](int64_t x, int64_t) {
      return std::countl_zero(uint32_t(x));
    });
  case Shl:
    return pairUp(a, b, [wraps = work.shiftWraps](int64_t x, int64_t y) {
      return wraps ? int32_t(x << y) : x << y;
    });
  case Shr:
    return pairUp(a, b, [rounding = work.rounding](int64_t x, int64_t y) {
      return Rounder(int(y), rounding)(x);
    });
  case Lsr:
    return pairUp(a, b, [=](int64_t x, int64_t y) {
      return llvm::SignExtend64((x & llvm::maxUIntN(bits)) >> y, bits);
    });
  case Equal:
    return compare(a, b, std::equal_to());
  case NotEqual:
    return compare(a, b, std::not_equal_to());
  case GreaterEqual:
    return compare(a, b, std::greater_equal());
  case Greater:
    return compare(a, b, std::greater());
  case And:
    return pairUp(a, b, std::bit_and());
  case Or:
    return pairUp(a, b, std::bit_or());
  case Xor:
    return pairUp(a, b, std::bit_xor());
  case Not:
    return pairUp(a, a.data(), [](int64_t x, int64_t) { return ~x; });
  case AndNot:
    return pairUp(a, b, [](int64_t x, int64_t y) { return x & ~y; });
  }
}

int64_t sum(ArrayRef<int64_t> values) {
  return std::accumulate(values.begin(), values.end(), int64_t(0));
}

Interval findBounds(ArrayRef<int64_t> values) {
  Interval bounds =
      values.empty() ? Interval() : Interval{values[0], values[0]};
  for (int64_t value : values)
    bounds = {std::min(bounds.low, value), std::max(bounds.high, value)};
  return bounds;
}

int countBits(ArrayRef<int64_t> values) {
  uint64_t bits = 0;
  for (int64_t value : values)
    bits |= value ^ -int64_t(value < 0);
  return std::bit_width(bits);
}

void scale(TileValues values, int64_t multiplier, Rounder round) {
  for (int64_t &value : values)
    value = round(value * multiplier);
}

void scaleRow(TileValues row, const RowScales &scales) {
  for (size_t c = 0; c < row.size(); ++c)
    row[c] = Rounder(scales.shifts[c], scales.belowZero[c],
                     scales.fromZero[c])(row[c] * scales.multipliers[c]);
}

void addAndClamp(TileValues values, int64_t addend, Interval bounds) {
  for (int64_t &value : values)
    value = std::min(std::max(value + addend, bounds.low), bounds.high);
}

[[maybe_unused]] TileLoops listTileLoops() {
  return {addProducts, addDepthwiseProducts,
          combine,     sum,
          findBounds,  countBits,
          scale,       scaleRow,
          addAndClamp};
}

} // namespace
} // namespace mlir::armedge::npu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mlir::armedge::npu {

HWY_EXPORT(listTileLoops);

const TileLoops &TileLoops::get() {
  static const TileLoops loops = HWY_DYNAMIC_DISPATCH(listTileLoops)();
  return loops;
}

} // namespace mlir::armedge::npu
#endif // HWY_ONCE
