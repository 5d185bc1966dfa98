// Functions of positive int32 values, whose range no table can cover.

#ifndef ARMEDGE_CONVERSION_RECIPES_WIDE_H
#define ARMEDGE_CONVERSION_RECIPES_WIDE_H

#include "Recipes/TosaExpr.h"
#include <numbers>

namespace mlir::armedge {

// Each shifts its argument up until the leading bit has a fixed place, looks
// up what remains, and corrects for the shift. So the relative error is about
// 2^-15 however large or small the value.

/// `1 / input` as int16 that reaches 1. The input has a scale of 1/32767 and is
/// at least 1.
EncodedValue invertWide(TosaBuilder &tosa, const EncodedValue &input);

/// `lhs / rhs`, for int16 and a divisor as above. Slower than a product with
/// `invertWide`, but as precise for a large divisor as for a small one.
EncodedValue divideByWide(TosaBuilder &tosa, const EncodedValue &lhs,
                          const EncodedValue &rhs, const Encoding &to);

/// `log(input)` as int16, for an input as above that is at most `bound`.
EncodedValue logWide(TosaBuilder &tosa, const EncodedValue &input,
                     double bound);

/// `log(x^2 + y^2)` as int16, for plain int32 of up to 2^29 in size. It has
/// steps of 0.012 dB, and is 385 dB below 1 where both are 0.
EncodedValue logOfSquares(TosaExpr x, TosaExpr y);

/// `lhs / rhs` for floats, int8 or int16 of equal rank, which broadcast. An
/// integer divisor of 0 counts as one step.
EncodedValue divide(TosaBuilder &tosa, const EncodedValue &lhs,
                    const EncodedValue &rhs, const Encoding &to);

/// Any function of codes from 0 up, by a table with 16 entries for each
/// doubling. A root then has a relative error of about 2^-13.
EncodedValue lookUpWide(TosaBuilder &tosa, const EncodedValue &input,
                        const Encoding &to,
                        function_ref<double(double)> function);

/// The index of such a table, which is 0 at 2^`exponent`. It grows by
/// 2048 with each doubling, and linearly in between.
TosaExpr getLogarithmicIndex(TosaExpr codes, int64_t exponent);
/// The code that has that index.
double invertLogarithmicIndex(double index, int64_t exponent);

inline constexpr double kLeastRootMantissa = std::numbers::sqrt2 / 2;

/// Two factors of `1 / sqrt(input)`, both int16, for input codes of at least 1:
/// a power of two, and a mantissa of up to twice the least.
std::pair<EncodedValue, EncodedValue>
factorInverseRoot(TosaBuilder &tosa, const EncodedValue &input);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_WIDE_H
