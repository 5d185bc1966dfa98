// How the importer holds the file's tensors.
//
// A quantized tensor is the dequantize of its codes, which are stored or come
// from a quantize. Every value has the file's order of axes. Where a layer gave
// it with its channels first, it is a permute of that, which the next operator
// looks through. So between two convolutions the graph is what PyTorch would
// have exported, and every pass sees through it.

#ifndef ARMEDGE_IMPORT_TFLITE_VALUES_H
#define ARMEDGE_IMPORT_TFLITE_VALUES_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge::tflite {

/// The quantized element type that `value` was rounded to, or null.
Type findScaleType(Value value);

/// The real numbers or plain integers of a constant. Null for other values.
HostTensor findConstant(Value value);
bool isConstantValue(Value value);

/// A constant whose `data` are codes of `scaleType`, unless that is null.
Value makeConstant(NodeBuilder &node, const HostTensor &data, StringRef name,
                   Type scaleType = {});
/// Another form of the constant `origin`, under its name.
Value remakeConstant(NodeBuilder &node, Value origin, const HostTensor &data,
                     Type scaleType = {});

/// `value` rounded to the codes of `scaleType`, unless that is null.
Value roundTo(NodeBuilder &node, Value value, Type scaleType);
/// The type of int16 codes with this step.
Type getWideType(NodeBuilder &node, double scale);

/// A permute and a reshape that merge with a permute before them. A constant
/// stays one, with its codes.
Value reorder(NodeBuilder &node, Value value, ArrayRef<int64_t> order);
Value regroup(NodeBuilder &node, Value value, ArrayRef<int64_t> shape);

/// The order of axes in which an operator works.
class Layout {
public:
  static Layout channelsFirst(int64_t rank) { return Layout(rank); }
  /// For an operator that works in any order: that of its operands.
  static Layout of(ArrayRef<Value> operands);

  /// From the file's order, in which `value` may lack leading axes, and back.
  Value enter(NodeBuilder &node, Value value) const;
  Value leave(NodeBuilder &node, Value value) const;

  /// Where an axis of the file's goes, and a list with one entry for each.
  int64_t getAxis(int64_t axis) const;
  Shape arrange(ArrayRef<int64_t> perAxis) const;

private:
  explicit Layout(int64_t rank);

  /// Empty for the file's order.
  Shape order;
};

} // namespace mlir::armedge::tflite

#endif // ARMEDGE_IMPORT_TFLITE_VALUES_H
