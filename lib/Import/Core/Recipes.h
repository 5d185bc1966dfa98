// Short sequences of ops that several families of operators build.

#ifndef ARMEDGE_IMPORT_CORE_RECIPES_H
#define ARMEDGE_IMPORT_CORE_RECIPES_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge {

/// The axes of `tensor` from `first` on.
Shape getAxesFrom(int64_t first, Value tensor);

/// Arithmetic on sizes, which stays static where it can.
OpFoldResult addSizes(NodeBuilder &node, OpFoldResult lhs, OpFoldResult rhs);
OpFoldResult multiplySizes(NodeBuilder &node, ArrayRef<OpFoldResult> sizes);
OpFoldResult divideSize(NodeBuilder &node, OpFoldResult size, int64_t divisor);
OpFoldResult getConstantSize(NodeBuilder &node, int64_t size);
Value toScalar(NodeBuilder &node, OpFoldResult size);

/// A scalar becomes a tensor of rank 0.
Value toTensor(GraphBuilder &graph, Value value);

/// A tensor of `element` values; a scalar stays as it is.
Value castTensor(NodeBuilder &node, Value value, Type element);

/// A tensor of `sizes` filled with a scalar or a tensor of one element.
Value fill(NodeBuilder &node, ArrayRef<OpFoldResult> sizes, Value value,
           Type element);

Value add(NodeBuilder &node, Value lhs, Value rhs);
Value subtract(NodeBuilder &node, Value lhs, Value rhs);
Value multiply(NodeBuilder &node, Value lhs, Value rhs);
Value divide(NodeBuilder &node, Value lhs, Value rhs);
/// Builds nothing for a factor of 1.
Value scale(NodeBuilder &node, Value value, double factor);

/// These four build nothing if nothing would change.
Value reshapeTo(NodeBuilder &node, Value input, ArrayRef<OpFoldResult> sizes);
Value broadcastTo(NodeBuilder &node, Value input, ArrayRef<OpFoldResult> sizes);
Value permuteTo(NodeBuilder &node, Value input, ArrayRef<int64_t> order);
Value moveAxis(NodeBuilder &node, Value input, int64_t from, int64_t to);

/// Puts `sizes` in place of `count` axes from `first` on.
Value replaceAxes(NodeBuilder &node, Value input, int64_t first, int64_t count,
                  ArrayRef<OpFoldResult> sizes);
Value flatten(NodeBuilder &node, Value input);
/// Adds leading axes of size 1 until there are `rank`.
Value withRank(NodeBuilder &node, Value input, int64_t rank);

/// The sizes to which `tensors` broadcast.
Sizes getBroadcastSizes(NodeBuilder &node, ArrayRef<Value> tensors);

/// Python's `[start:end:step]`.
Value sliceBetween(NodeBuilder &node, Value input, int64_t axis,
                   OpFoldResult start, OpFoldResult end, int64_t step = 1);
/// Part `index` of `count` equal parts.
Value getPart(NodeBuilder &node, Value input, int64_t axis, int64_t index,
              int64_t count);

/// Adds elements of `value` at the ends of `axis`, if there are any to add.
Value extendAxis(NodeBuilder &node, Value input, int64_t axis, int64_t before,
                 int64_t after, double value = 0);

/// Repeats each element along `axis` in a row, or else the axis as a whole.
Value repeatAxis(NodeBuilder &node, Value input, int64_t axis,
                 OpFoldResult count, bool interleaves);
/// As `torch.diagonal`: the diagonal becomes the last axis.
Value takeDiagonal(NodeBuilder &node, Value input, int64_t first,
                   int64_t second, int64_t offset);

Value take(NodeBuilder &node, Value input, Value indices, int64_t axis);
/// The integers from 0 up to but excluding `end`.
Value countTo(NodeBuilder &node, OpFoldResult end);
/// The positions along `axis`, in a shape that broadcasts to `tensor`.
Value countAlong(NodeBuilder &node, Value tensor, int64_t axis);
/// Refuses the node unless a table of this shape is small enough to be built.
bool requireTableSize(NodeBuilder &node, ArrayRef<int64_t> shape);
/// A stored tensor that is named after the node.
Value makeTable(NodeBuilder &node, const HostTensor &table,
                StringRef role = "table");
/// A stored tensor that holds `offset + dot(index, strides)` at each index.
Value makeIndices(NodeBuilder &node, ArrayRef<int64_t> shape,
                  ArrayRef<int64_t> strides, int64_t offset = 0);

/// Bools with a last axis of `count`, true at the place that each index names.
Value encodeOneHot(NodeBuilder &node, Value indices, OpFoldResult count);
/// A matrix of bools that says where `column - row` compares so to `diagonal`.
Value makeTriangle(NodeBuilder &node, OpFoldResult rows, OpFoldResult columns,
                   BinaryKind comparison, OpFoldResult diagonal);

/// The norm of order `order` along `axes`, which stay with size 1.
Value vectorNorm(NodeBuilder &node, Value input, ArrayRef<int64_t> axes,
                 double order);
/// The norm of `lhs - rhs + eps` along the last axis, which stays with size 1.
Value pairwiseDistance(NodeBuilder &node, Value lhs, Value rhs, double order,
                       double eps);
/// `log(base^lhs + base^rhs)`, where `logOfBase` is the natural logarithm.
Value logAddExp(NodeBuilder &node, Value lhs, Value rhs, double logOfBase = 1);
/// A matrix product, as a linear layer if `rhs` is a weight.
Value multiplyMatrices(NodeBuilder &node, Value lhs, Value rhs);
/// As `multiplyMatrices`, but either operand may be a vector.
Value multiplyAnyRank(NodeBuilder &node, Value lhs, Value rhs);
/// Makes `term` the bias of a linear layer where it can be one.
Value addToProduct(NodeBuilder &node, Value product, Value term);

Value flip(NodeBuilder &node, Value input, int64_t axis);

/// A PReLU. It needs no comparison, which some targets lack.
Value applySlopes(NodeBuilder &node, Value input, Value slopes);
/// In these two, the axes stay with size 1. The count is int32.
Value countTrueAlong(NodeBuilder &node, Value conditions, int64_t axis);
Value logSumExp(NodeBuilder &node, Value input, ArrayRef<int64_t> axes);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_CORE_RECIPES_H
