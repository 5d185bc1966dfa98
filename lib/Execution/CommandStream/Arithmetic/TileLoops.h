// The hot loops of the kernels, built for each instruction set and chosen at
// run time.

#ifndef ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_ARITHMETIC_TILELOOPS_H
#define ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_ARITHMETIC_TILELOOPS_H

#include "armedge/Execution/CommandStream/Commands.h"

namespace mlir::armedge::npu {

/// `(product + offset) >> shift`, where the offset may depend on the sign.
struct Rounder {
  Rounder(int64_t shift, int64_t belowZero, int64_t fromZero)
      : shift(shift), belowZero(belowZero), fromZero(fromZero) {}
  Rounder(int shift, Rounding rounding, int headroom = 0) : shift(shift) {
    int64_t half = shift ? int64_t(1) << (shift - 1) : 0;
    int64_t second = shift > 31 - headroom ? int64_t(1) << (30 - headroom) : 0;
    bool isDouble =
        rounding == Rounding::Double || rounding == Rounding::DoubleUp;
    if (rounding == Rounding::ToZero)
      belowZero = half ? half - 1 + half : 0;
    if (rounding == Rounding::ToZero || rounding == Rounding::Floor)
      return;
    belowZero = fromZero = half + (isDouble ? second : 0);
    if (rounding == Rounding::Double)
      belowZero = half - second;
    if (rounding == Rounding::Away && half)
      belowZero = half - 1;
  }

  template <typename T>
  T operator()(T product) const {
    return (product + (product < 0 ? belowZero : fromZero)) >> shift;
  }

  int64_t shift, belowZero = 0, fromZero = 0;
};

/// The products of a few pixels with a panel of output channels, on pairs of
/// int16.
struct ProductBlock {
  static constexpr int kPixels = 4, kPanel = 32;

  /// Pair `k` of a pixel lies at `pixels[p] + offsets[k]`.
  const int16_t *pixels[kPixels];
  const int32_t *offsets;
  /// They lie as `[pair][kPanel][2]`.
  const int16_t *weights;
  /// No more than int32 can sum.
  int64_t pairs;
  /// The channels of the panel that are needed.
  int64_t channels;
};

/// These hold a scale and the parts of its `Rounder` for each value of a row.
struct RowScales {
  std::vector<int64_t> multipliers, shifts, belowZero, fromZero;
};

using TileValues = MutableArrayRef<int64_t>;

struct TileLoops {
  static const TileLoops &get();

  /// Adds the sums of the first `pixels` to rows of `out` that lie `stride`
  /// apart.
  void (*addProducts)(const ProductBlock &block, int64_t pixels, int64_t stride,
                      int64_t *out);
  /// `out[c] += window[taps[t] + c] * weights[t][c]`.
  void (*addDepthwiseProducts)(const int16_t *window, ArrayRef<int32_t> taps,
                               const int16_t *weights, TileValues out);
  /// Leaves the result in `a`, whose elements have `bits`. A unary operation
  /// ignores `b`, but for a leaky ReLU, which adds it.
  void (*combine)(const Elementwise &work, int bits, TileValues a,
                  const int64_t *b);
  int64_t (*sum)(ArrayRef<int64_t> values);

  Interval (*findBounds)(ArrayRef<int64_t> values);
  /// Counts the bits that the widest value has beside its sign. This is far
  /// cheaper than their bounds.
  int (*countBits)(ArrayRef<int64_t> values);
  /// Both need products that leave int64 room for the rounding.
  void (*scale)(TileValues values, int64_t multiplier, Rounder round);
  void (*scaleRow)(TileValues row, const RowScales &scales);
  void (*addAndClamp)(TileValues values, int64_t addend, Interval bounds);
};

} // namespace mlir::armedge::npu

#endif // ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_ARITHMETIC_TILELOOPS_H
