// A TOSA graph as Vela sees it. Vela removes views first, so an op and the op
// behind a view are neighbours. It then moves slices into their readers, and
// lets a producer write straight into a CONCAT or PAD.

#ifndef ARMEDGE_CONVERSION_TOSAFORVELA_UTILS_GRAPH_H
#define ARMEDGE_CONVERSION_TOSAFORVELA_UTILS_GRAPH_H

#include "Core/TosaBuilder.h"

namespace mlir::armedge::vela {

/// Whether `op` leaves the bytes of its operand as they are.
bool isView(Operation *op);

/// The tensor of which `value` is a view, or else `value`.
Value skipViews(Value value);

/// The last of the views in a row that are each the only reader of `value` or
/// of the one before, or else `value`.
Value followViews(Value value);

/// The use of `value` beyond its views, if there is only one.
OpOperand *getSoleUse(Value value);

/// The op that computes `value` before its views, if all that it computes has
/// only one use.
Operation *getSoleProducer(Value value);

inline Shape getStart(tosa::SliceOp op) {
  return getShapeValues(op.getStart());
}

/// Whether `op` takes all of its operand.
bool isWhole(tosa::SliceOp op);

/// The slice that Vela would move into a reader of `value`.
tosa::SliceOp findMovedSlice(Value value);

/// Whether several of Vela's ops write the result of `op`, a part each.
bool isWrittenInParts(Operation *op);

/// The use by a CONCAT or PAD into whose result Vela would let the producer of
/// `value` write.
OpOperand *findJoiningUse(Value value);

/// Whether Vela makes `op` an elementwise op of two operands.
bool isBinaryElementwise(Operation *op);

/// This allows any number of operands.
bool isElementwise(Operation *op);

/// Whether the first two operands of `op` may change places.
bool hasSwappableOperands(Operation *op);

/// The axis of a reduction or an ARGMAX.
std::optional<int64_t> getReducedAxis(Operation *op);

/// Whether Vela may keep `value` in the shape of another view of it.
bool mayBeStoredReshaped(Value value);

/// Whether `value` has several images, each in its last three axes.
bool isBatch(Value value);

/// Whether `value` is a batch of two images, in its last four axes. Vela lets
/// no DMA wait for an op that reads all of the second.
bool isPair(Value value);

/// The shape of a batch whose images lie one above the other.
Shape getStackedShape(ArrayRef<int64_t> shape);

/// The number of every element of `value`, if that is such a constant.
std::optional<int64_t> getSplatValue(Value value);

} // namespace mlir::armedge::vela

#endif // ARMEDGE_CONVERSION_TOSAFORVELA_UTILS_GRAPH_H
