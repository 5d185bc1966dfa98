#include "Recipes/Products.h"
#include "Recipes/Arithmetic.h"
#include <numeric>

namespace mlir::armedge {

EncodedValue mixChannels(TosaBuilder &tosa, const EncodedValue &pixels,
                         const Filter &filter, const Encoding &to) {
  Shape shape(pixels.getShape());
  int64_t depth = shape[3];
  if (depth <= tosa.target.limits.maxAxis)
    return convolve(tosa, pixels, filter, to);

  // The channels are cut into a row of pixels, which one kernel spans.
  int64_t width = llvm::divideCeil(depth, tosa.target.limits.maxAxis);
  int64_t channels = llvm::divideCeil(depth, width);
  int64_t missing = width * channels - depth, rows = shape[1] * shape[2];
  Value cut = tosa.reshape(pixels.value, {rows, depth});
  Filter wide = filter;
  if (missing > 0) {
    Shape sources(depth + missing, -1);
    std::iota(sources.begin(), sources.end() - missing, 0);
    wide = filter.withTaps(3, sources);
    cut = tosa.pad(cut, {0, 0}, {0, missing}, pixels.encoding.zeroPoint);
  }
  shape[3] = filter.getNumOutputs();
  wide.weights = wide.weights.reshaped({shape[3], 1, width, channels});
  EncodedValue result =
      convolve(tosa, pixels.with(tosa.reshape(cut, {1, rows, width, channels})),
               wide, to);
  return tosa.reshape(result, shape);
}

/// One MATMUL of operands of equal width, with its accumulator as the result.
static EncodedValue accumulate(TosaBuilder &tosa, const EncodedValue &lhs,
                               const EncodedValue &rhs) {
  Encoding sums = lhs.encoding;
  if (!sums.isFloat())
    sums = tosa.symmetric(sums.getBits() == 8 ? 32 : 48,
                          lhs.encoding.scale * rhs.encoding.scale);
  Value lhsZero = tosa.scalar(lhs.encoding.zeroPoint, lhs.encoding.storage);
  Value rhsZero = tosa.scalar(rhs.encoding.zeroPoint, rhs.encoding.storage);
  return {tosa.create<tosa::MatMulOp>(
              {lhs.getShape()[0], lhs.getShape()[1], rhs.getShape()[2]},
              sums.storage, lhs.value, rhs.value, lhsZero, rhsZero),
          sums};
}

/// In this base, both digits of any int16 fit int8.
static constexpr int64_t kDigitBase = 257;

static std::pair<EncodedValue, EncodedValue>
splitDigits(TosaBuilder &tosa, const EncodedValue &matrices) {
  double step = matrices.encoding.scale;
  EncodedValue high =
      rescale(tosa, matrices, tosa.symmetric(8, step * kDigitBase));
  EncodedValue coarse = rescale(tosa, high, matrices.encoding);
  return {high, subtract(tosa, matrices, coarse, tosa.symmetric(8, step))};
}

/// int16 by int16 in int8 digits. The product of the low ones is left out: it
/// is as small as the rounding of the operands.
static EncodedValue accumulateByDigits(TosaBuilder &tosa,
                                       const EncodedValue &lhs,
                                       const EncodedValue &rhs) {
  auto [lhsHigh, lhsLow] = splitDigits(tosa, lhs);
  auto [rhsHigh, rhsLow] = splitDigits(tosa, rhs);
  Value high = accumulate(tosa, lhsHigh, rhsHigh).value;
  EncodedValue middle = accumulate(
      tosa, lhsHigh.with(tosa.concat({lhsHigh.value, lhsLow.value}, 2)),
      rhsLow.with(tosa.concat({rhsLow.value, rhsHigh.value}, 1)));

  double bound = lhs.getShape()[2] * 0x1p14 * (kDigitBase + 2);
  int64_t shift = std::max(std::ceil(std::log2(bound)) - 31, 0.0);
  auto times = [&](Value sums, int64_t factor) {
    return factor == 1 && shift == 0
               ? sums
               : tosa.multiply(sums, tosa.scalarLike(factor, sums), shift);
  };
  Value upper = times(high, kDigitBase);
  middle.value = tosa.binary<tosa::AddOp>(upper, times(middle.value, 1));
  middle.encoding.scale = std::ldexp(middle.encoding.scale, shift);
  return middle;
}

/// This many products of int8, less their zero points, add up within int32.
static constexpr int64_t kMaxInt8Depth = INT32_MAX / (UINT8_MAX * UINT8_MAX);

/// For more of them: each piece of the sum gives up its lowest bits.
static EncodedValue accumulateInPieces(TosaBuilder &tosa,
                                       const EncodedValue &lhs,
                                       const EncodedValue &rhs) {
  int64_t depth = lhs.getShape()[2];
  int64_t pieces = llvm::divideCeil(depth, kMaxInt8Depth);
  int64_t shift = llvm::Log2_64_Ceil(pieces);
  EncodedValue total;
  for (int64_t index = 0; index < pieces; ++index) {
    int64_t first = index * depth / pieces;
    SliceRange range{first, (index + 1) * depth / pieces - first, 1};
    EncodedValue sums =
        accumulate(tosa, tosa.slice(lhs, 2, range), tosa.slice(rhs, 1, range));
    Value part =
        tosa.multiply(sums.value, tosa.scalarLike(1, sums.value), shift);
    total = sums.with(index == 0 ? part
                                 : tosa.binary<tosa::AddOp>(total.value, part));
  }
  total.encoding.scale = std::ldexp(total.encoding.scale, shift);
  return total;
}

EncodedValue sumProductsExactly(TosaBuilder &tosa, const EncodedValue &lhs,
                                const EncodedValue &rhs) {
  if (lhs.encoding.getBits() == 8)
    return accumulate(tosa, lhs, rhs);
  // The high byte is rounded down, so the low one has no sign.
  constexpr int64_t kBase = 256;
  double step = lhs.encoding.scale;
  EncodedValue half = lhs.with(tosa.scalarLike(kBase / 2.0, lhs.value));
  EncodedValue high =
      subtract(tosa, lhs, half, tosa.symmetric(8, step * kBase));
  EncodedValue low = subtract(tosa, lhs, rescale(tosa, high, lhs.encoding),
                              {high.encoding.storage, step, INT8_MIN});
  Value upper = accumulate(tosa, high, rhs).value;
  upper = tosa.multiply(upper, tosa.scalarLike(kBase, upper));
  EncodedValue lower = accumulate(tosa, low, rhs);
  return lower.with(tosa.binary<tosa::AddOp>(upper, lower.value));
}

EncodedValue multiplyMatrices(TosaBuilder &tosa, const EncodedValue &lhs,
                              const EncodedValue &rhs, const Encoding &to) {
  EncodedValue first = matchWidth(tosa, lhs, rhs),
               second = matchWidth(tosa, rhs, lhs);
  if (first.encoding.getBits() == 8 && first.getShape()[2] > kMaxInt8Depth)
    return rescale(tosa, accumulateInPieces(tosa, first, second), to);
  bool needsDigits =
      first.encoding.getBits() == 16 && !tosa.target.limits.hasInt16Matmul;
  return rescale(tosa,
                 needsDigits ? accumulateByDigits(tosa, first, second)
                             : accumulate(tosa, first, second),
                 to);
}

} // namespace mlir::armedge
