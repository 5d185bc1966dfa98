// Squares of int8 or int16 codes and their sums, in int32.

#ifndef ARMEDGE_CONVERSION_RECIPES_SQUARES_H
#define ARMEDGE_CONVERSION_RECIPES_SQUARES_H

#include "Recipes/TosaExpr.h"

namespace mlir::armedge {

/// The square of each code's distance from the zero point, over 2^`shift`.
TosaExpr squareCodes(TosaBuilder &tosa, const EncodedValue &input,
                     int64_t shift = 0);

/// The sum of those squares along `axis`, which must fit. With `roundsOnce`,
/// small squares count in full, for about twice the passes.
TosaExpr sumSquares(TosaBuilder &tosa, const EncodedValue &input, int64_t axis,
                    int64_t shift, bool roundsOnce);

/// The same sum, rounded once and to the finer unit of 2^`fineShift`. It
/// saturates at about 2^30. The axis has at most 65536 elements.
TosaExpr sumSquaresSaturating(TosaBuilder &tosa, const EncodedValue &input,
                              int64_t axis, int64_t shift, int64_t fineShift);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_SQUARES_H
