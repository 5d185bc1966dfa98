// Short sequences of ops that several families of operators build.

#ifndef ARMEDGE_IMPORT_CORE_RECIPES_H
#define ARMEDGE_IMPORT_CORE_RECIPES_H

#include "Core/Call.h"

namespace mlir::armedge {

/// The axes of `tensor` from `first` on.
Shape getAxesFrom(int64_t first, Value tensor);

/// Arithmetic on sizes, which stays static where it can.
OpFoldResult addSizes(Call &call, OpFoldResult lhs, OpFoldResult rhs);
OpFoldResult multiplySizes(Call &call, ArrayRef<OpFoldResult> sizes);
OpFoldResult divideSize(Call &call, OpFoldResult size, int64_t divisor);
OpFoldResult getConstantSize(Call &call, int64_t size);
Value toScalar(Call &call, OpFoldResult size);

/// A scalar becomes a tensor of rank 0.
Value toTensor(GraphBuilder &graph, Value value);

/// The first argument, converted to the element type of the result.
Value getPromotedInput(Call &call);

/// A tensor of `element` values; a scalar stays as it is.
Value castTensor(Call &call, Value value, Type element);

/// A tensor of `sizes` filled with a scalar or a tensor of one element.
Value fill(Call &call, ArrayRef<OpFoldResult> sizes, Value value, Type element);

Value add(Call &call, Value lhs, Value rhs);
Value subtract(Call &call, Value lhs, Value rhs);
Value multiply(Call &call, Value lhs, Value rhs);
Value divide(Call &call, Value lhs, Value rhs);
/// Builds nothing for a factor of 1.
Value scale(Call &call, Value value, double factor);

/// These four build nothing if nothing would change.
Value reshapeTo(Call &call, Value input, ArrayRef<OpFoldResult> sizes);
Value broadcastTo(Call &call, Value input, ArrayRef<OpFoldResult> sizes);
Value permuteTo(Call &call, Value input, ArrayRef<int64_t> order);
Value moveAxis(Call &call, Value input, int64_t from, int64_t to);

/// Puts `sizes` in place of `count` axes from `first` on.
Value replaceAxes(Call &call, Value input, int64_t first, int64_t count,
                  ArrayRef<OpFoldResult> sizes);
Value flatten(Call &call, Value input);

/// The sizes to which `tensors` broadcast.
Sizes getBroadcastSizes(Call &call, ArrayRef<Value> tensors);

/// Python's `[start:end:step]`.
Value sliceBetween(Call &call, Value input, int64_t axis, OpFoldResult start,
                   OpFoldResult end, int64_t step = 1);
/// Part `index` of `count` equal parts.
Value getPart(Call &call, Value input, int64_t axis, int64_t index,
              int64_t count);

/// Repeats each element along `axis` in a row, or else the axis as a whole.
Value repeatAxis(Call &call, Value input, int64_t axis, OpFoldResult count,
                 bool interleaves);
/// As `torch.diagonal`: the diagonal becomes the last axis.
Value takeDiagonal(Call &call, Value input, int64_t first, int64_t second,
                   int64_t offset);

Value take(Call &call, Value input, Value indices, int64_t axis);
/// The integers from 0 up to but excluding `end`.
Value countTo(Call &call, OpFoldResult end);
/// Refuses the call unless a table of this shape is small enough to be built.
bool requireTableSize(Call &call, ArrayRef<int64_t> shape);
/// A stored tensor that is named after the call's node.
Value makeTable(Call &call, const HostTensor &table, StringRef role = "table");
/// A stored tensor that holds `offset + dot(index, strides)` at each index.
Value makeIndices(Call &call, ArrayRef<int64_t> shape,
                  ArrayRef<int64_t> strides, int64_t offset = 0);

/// A matrix of bools that says where `column - row` compares so to `diagonal`.
Value makeTriangle(Call &call, OpFoldResult rows, OpFoldResult columns,
                   BinaryKind comparison, OpFoldResult diagonal);

Value layerNorm(Call &call, Value input, ArrayRef<int64_t> axes, Value weight,
                Value bias, double eps, bool uncentered = false);
/// The norm of order `order` along `axes`, which stay with size 1.
Value vectorNorm(Call &call, Value input, ArrayRef<int64_t> axes, double order);
/// A matrix product, as a linear layer if `rhs` is a weight.
Value multiplyMatrices(Call &call, Value lhs, Value rhs);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_CORE_RECIPES_H
