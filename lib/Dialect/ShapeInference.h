// What the ops' shape functions have in common.

#ifndef ARMEDGE_DIALECT_SHAPEINFERENCE_H
#define ARMEDGE_DIALECT_SHAPEINFERENCE_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// No size or amount in an attribute may exceed this, so that arithmetic on
/// them cannot overflow.
inline constexpr int64_t kMaxSize = INT32_MAX;

inline bool isDynamic(int64_t size) { return ShapedType::isDynamic(size); }

/// Equal, or not known to differ.
inline bool sizesFit(int64_t lhs, int64_t rhs) {
  return lhs == rhs || isDynamic(lhs) || isDynamic(rhs);
}

LogicalResult checkAxis(Operation *op, int64_t axis, Value tensor);

/// The axes must be in range and ascend.
LogicalResult checkAxes(Operation *op, ArrayRef<int64_t> axes, Value tensor);

/// The attribute `name` must hold `count` values, none below `least`.
LogicalResult checkValues(Operation *op, StringRef name,
                          ArrayRef<int64_t> values, int64_t count,
                          int64_t least);

/// `value`, known to the user as `name`, must fit the shape `expected`.
LogicalResult checkShape(Operation *op, StringRef name, Value value,
                         ArrayRef<int64_t> expected);

/// `value` must broadcast to `shape`.
LogicalResult checkBroadcastsTo(Operation *op, Value value,
                                ArrayRef<int64_t> shape);

/// The input must be `[N, C]` and one to three more axes, which are counted.
FailureOr<int64_t> getSpatialRank(Operation *op, Value input);

/// The shape to which all of the op's operands broadcast.
FailureOr<Shape> broadcastOperands(Operation *op);

/// The result's own shape, for an op with one operand per dynamic dimension.
FailureOr<Shape> getStatedShape(Operation *op, ValueRange dynamicSizes);

/// Puts `sizes` in place of the dynamic dimensions of `shape`.
Shape fillDynamicSizes(ArrayRef<int64_t> shape, ArrayRef<int64_t> sizes);

/// Negative sizes are left dynamic, for shape inference to report.
void setResultShape(Operation *op, ArrayRef<int64_t> shape);

/// The region's arguments and yielded values must fit these types.
LogicalResult checkRegion(Operation *op, Region &region, TypeRange arguments,
                          TypeRange results);

/// What a folder gives: `operand`, if `op` returns it as it is, type and all.
inline OpFoldResult foldTo(Operation *op, Value operand,
                           bool returnsIt = true) {
  bool keepsType = operand.getType() == op->getResult(0).getType();
  return returnsIt && keepsType ? operand : OpFoldResult();
}

} // namespace mlir::armedge

#endif // ARMEDGE_DIALECT_SHAPEINFERENCE_H
