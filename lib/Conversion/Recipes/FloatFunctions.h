// PyTorch's elementwise functions, from the few that float TOSA has.

#ifndef ARMEDGE_CONVERSION_RECIPES_FLOATFUNCTIONS_H
#define ARMEDGE_CONVERSION_RECIPES_FLOATFUNCTIONS_H

#include "Recipes/TosaExpr.h"

namespace mlir::armedge {

TosaExpr applyFloatUnary(UnaryKind kind, ArrayRef<double> coefficients,
                         TosaExpr x);

/// For the kinds that are neither comparisons nor bitwise.
TosaExpr applyFloatBinary(BinaryKind kind, TosaExpr x, TosaExpr y);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_FLOATFUNCTIONS_H
