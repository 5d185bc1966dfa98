// Indexing at run time by one-hot conditions, for targets that cannot gather.

#ifndef ARMEDGE_CONVERSION_RECIPES_ONEHOT_H
#define ARMEDGE_CONVERSION_RECIPES_ONEHOT_H

#include "Recipes/TosaExpr.h"

namespace mlir::armedge {

/// The result holds where `positions`, which have size 1 along `axis`, equal
/// each of 0 to `size - 1` along it.
EncodedValue encodeOneHot(TosaExpr positions, int64_t axis, int64_t size);

/// The rows at `positions`, a vector, of a matrix of codes.
Value lookUpRows(const HostTensor &table, TosaExpr positions);

/// For `input` of `[A, size, B]` and `positions` of `[A or 1, count, B or 1]`,
/// the elements `[A, count, B]`. It builds `size` times as many on the way.
Value gatherByOneHot(const EncodedValue &input, TosaExpr positions);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_ONEHOT_H
