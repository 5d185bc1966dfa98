// Exact arithmetic on plain integers, all of it done in int32.

#ifndef ARMEDGE_CONVERSION_RECIPES_INTEGER_H
#define ARMEDGE_CONVERSION_RECIPES_INTEGER_H

#include "Core/Encoding.h"
#include "Recipes/Term.h"

namespace mlir::armedge {

/// The same bits as plain signed integers, for ops that only move them.
inline Coded asRawCodes(const Coded &input) {
  return {input.value, {input.encoding.storage}};
}

/// Of plain integers, or of bools.
Term toInt32(TosaBuilder &tosa, const Coded &input);

/// To plain integers of any width, keeping the low bits.
Coded wrapTo(Term term, const Encoding &to);

/// By 0 to 31 bits, with ties going up. No other shift to the right is known to
/// work on an NPU.
Term shiftAndRound(Term x, Term amount);

/// A product of which only the lowest `bits` count. Up to 16 of them, it cannot
/// overflow.
Term multiplyLowBits(Term x, Term y, int64_t bits);

/// Positions along an axis of `size`. Negative indices count from its end, and
/// those out of range pick the nearest end.
Term resolveIndices(Term indices, int64_t size);

/// The whole part of quantized values, whose reach must be below 2^30.
Term truncateCodes(TosaBuilder &tosa, const Coded &input);

/// -1, 0 or 1 as `x` is less than, equal to or greater than `y`.
Term getOrdering(Term x, Term y);

/// The largest exponent that applyIntegerBinary takes.
inline constexpr int64_t kMaxIntegerExponent = 31;

/// For the kinds that are neither comparisons nor `atan2`, on values that fit
/// `bits` signed bits. An exponent must be one constant, and so must a divisor
/// on a target without logic.
Term applyIntegerBinary(BinaryKind kind, Term x, Term y, int64_t bits);

/// Combines the elements along `axis` in pairs, until one is left.
Term foldAlong(Term term, int64_t axis, function_ref<Term(Term, Term)> combine);

/// The running sum along `axis`, of floats too.
Term accumulateAlong(Term term, int64_t axis);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_INTEGER_H
