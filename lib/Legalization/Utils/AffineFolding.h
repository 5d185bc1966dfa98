// How a weighted op absorbs factors and offsets per channel.

#ifndef ARMEDGE_LEGALIZATION_UTILS_AFFINEFOLDING_H
#define ARMEDGE_LEGALIZATION_UTILS_AFFINEFOLDING_H

#include "armedge/Dialect/ChannelAffine.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::armedge {

/// `op`, if it is a float weighted op whose weight and bias are stored.
/// Otherwise null. An observer may stand on the weight.
WeightedOpInterface getFoldableOp(Operation *op);

/// The op of that kind that computes `value` for a single user, or null.
WeightedOpInterface getFoldableProducer(Value value);

bool hasObservedWeight(WeightedOpInterface op);

/// Makes `op` take the place of `user`, which applies `affine` to its result.
void absorbUser(WeightedOpInterface op, Operation *user,
                const ChannelAffine &affine, PatternRewriter &rewriter);

/// Makes `op` apply `affine` to its input first, and to any padding.
void absorbInputAffine(WeightedOpInterface op, const ChannelAffine &affine,
                       PatternRewriter &rewriter);

/// What the sum, difference or product `op` does to its variable operand, where
/// the other holds `values`.
ChannelAffine getBinaryAffine(BinaryOp op, bool isVariableFirst,
                              ArrayRef<double> values);

/// Whether float32 can hold all of `values`.
bool allFinite(ArrayRef<double> values);

/// The finite values of a stored tensor, one for each position on `axis` of a
/// tensor of `shape`, if it broadcasts against that and varies no further.
std::optional<SmallVector<double>>
getChannelValues(Value stored, ArrayRef<int64_t> shape, int64_t axis);

} // namespace mlir::armedge

#endif // ARMEDGE_LEGALIZATION_UTILS_AFFINEFOLDING_H
