// Exact arithmetic on plain integers, all of it done in int32.

#ifndef ARMEDGE_CONVERSION_RECIPES_INTEGER_H
#define ARMEDGE_CONVERSION_RECIPES_INTEGER_H

#include "Recipes/TosaExpr.h"

namespace mlir::armedge {

/// Views the bits as plain signed integers, for ops that only move them.
inline EncodedValue asRawCodes(const EncodedValue &input) {
  return {input.value, {input.encoding.storage}};
}

/// `input` holds plain integers or bools.
TosaExpr toInt32(TosaBuilder &tosa, const EncodedValue &input);

/// Converts to plain integers of any width, keeping the low bits.
EncodedValue wrapTo(TosaExpr expr, const Encoding &to);

/// Shifts by 0 to 31 bits, with ties going up. No other shift to the right is
/// known to work on an NPU.
TosaExpr shiftAndRound(TosaExpr x, TosaExpr amount);

/// -1 where `x` is below `zero`, and otherwise 0. Their difference must be a
/// signed number of `bits` bits, at most 30.
TosaExpr isNegative(TosaExpr x, int64_t bits, double zero = 0);

/// These stand for `high * 2^bits + low`, where `low` is a signed number of
/// `bits` bits.
struct Digits {
  TosaExpr high, low;
};

/// Nothing overflows, for any int32.
Digits splitDigits(TosaExpr x, int64_t bits);

/// A product of which only the lowest `bits` count. Up to 16 of them, it cannot
/// overflow.
TosaExpr multiplyLowBits(TosaExpr x, TosaExpr y, int64_t bits);

/// Positions along an axis of `size`. Negative indices count from its end, and
/// those out of range pick the nearest end.
TosaExpr resolveIndices(TosaExpr indices, int64_t size);

/// `x * factor`, rounded, for a positive factor below 2^30.
TosaExpr multiplyByReal(TosaExpr x, double factor);

/// The whole part of quantized values, whose reach must be below 2^30.
TosaExpr truncateCodes(TosaBuilder &tosa, const EncodedValue &input);

/// -1, 0 or 1 as `x` is less than, equal to or greater than `y`.
TosaExpr getOrdering(TosaExpr x, TosaExpr y);

/// The largest exponent that applyIntegerBinary takes.
inline constexpr int64_t kMaxIntegerExponent = 31;

/// Serves the kinds that are neither comparisons nor `atan2`, on values that
/// fit `bits` signed bits. An exponent must be one constant, and so must a
/// divisor on a target without logic.
TosaExpr applyIntegerBinary(BinaryKind kind, TosaExpr x, TosaExpr y,
                            int64_t bits);

/// Combines the elements along `axis` in pairs, until one is left.
TosaExpr foldAlong(TosaExpr expr, int64_t axis,
                   function_ref<TosaExpr(TosaExpr, TosaExpr)> combine);

/// The running sum along `axis`, of floats too.
TosaExpr accumulateAlong(TosaExpr expr, int64_t axis);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_INTEGER_H
