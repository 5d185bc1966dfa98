#include "Recipes/Squares.h"
#include "Recipes/Arithmetic.h"
#include "Recipes/Integer.h"
#include "Recipes/Reduce.h"

namespace mlir::armedge {

TosaExpr squareCodes(TosaBuilder &tosa, const EncodedValue &input,
                     int64_t shift) {
  // Vela fuses a widening only into its sole reader.
  Value first = widen(tosa, input).value;
  return {tosa, tosa.multiply(first, widen(tosa, input).value, shift)};
}

static TosaExpr addUp(TosaExpr terms, int64_t axis) {
  TosaBuilder &tosa = terms.getBuilder();
  Encoding plain = tosa.symmetric(32);
  return terms.with(sumAlong(tosa, {terms, plain}, axis, 1, plain).value);
}

/// The sums of the squares' high digits, and of what those leave out.
static Digits sumDigitsOfSquares(TosaBuilder &tosa, const EncodedValue &input,
                                 int64_t axis, int64_t shift) {
  TosaExpr squares = squareCodes(tosa, input);
  TosaExpr high = shiftAndRound(squares, squares.with(shift));
  TosaExpr low = squares - (high << shift);
  return {addUp(high, axis), addUp(low, axis)};
}

TosaExpr sumSquares(TosaBuilder &tosa, const EncodedValue &input, int64_t axis,
                    int64_t shift, bool roundsOnce) {
  // The low digits must add up within int32 too.
  if (!roundsOnce || shift == 0 ||
      std::ldexp(input.getShape()[axis], shift - 1) > 0x1p31)
    return addUp(squareCodes(tosa, input, shift), axis);
  auto [high, low] = sumDigitsOfSquares(tosa, input, axis, shift);
  return high + shiftAndRound(low, low.with(shift));
}

TosaExpr sumSquaresSaturating(TosaBuilder &tosa, const EncodedValue &input,
                              int64_t axis, int64_t shift, int64_t fineShift) {
  auto [high, low] = sumDigitsOfSquares(tosa, input, axis, shift);
  // With the carry taken out, the low sum is less than one of the high one.
  TosaExpr carry = shiftAndRound(low, low.with(shift));
  TosaExpr rest = low - (carry << shift);
  int64_t gain = shift - fineShift;
  TosaExpr limited = min(high + carry, std::ldexp(1, 30 - gain));
  return (limited << gain) + shiftAndRound(rest, rest.with(fineShift));
}

} // namespace mlir::armedge
