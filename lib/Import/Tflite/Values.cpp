#include "Tflite/Values.h"
#include "Core/Recipes.h"
#include "Layers/Quantization.h"
#include "armedge/Dialect/StoredTensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::armedge::tflite {

Type findScaleType(Value value) {
  if (auto permute = value.getDefiningOp<PermuteOp>())
    value = permute.getInput();
  return dyn_cast<quant::QuantizedType>(
      getElementTypeOrSelf(skipDequantize(value)));
}

HostTensor findConstant(Value value) {
  return getStoredValues(skipDequantize(value));
}

bool isConstantValue(Value value) {
  return skipDequantize(value).getDefiningOp<ParameterOp>();
}

Value makeConstant(NodeBuilder &node, const HostTensor &data, StringRef name,
                   Type scaleType) {
  Value stored = node.constant(data, name);
  return scaleType ? dequantize(node, stored, scaleType) : stored;
}

Value remakeConstant(NodeBuilder &node, Value origin, const HostTensor &data,
                     Type scaleType) {
  return makeConstant(node, data, getSourceName(skipDequantize(origin)),
                      scaleType);
}

Value roundTo(NodeBuilder &node, Value value, Type scaleType) {
  if (!scaleType || !isFloatTensor(value.getType()) ||
      getElementTypeOrSelf(skipDequantize(value)) == scaleType)
    return value;
  if (HostTensor known = findConstant(value))
    return remakeConstant(node, value, quantizeTensor(known, scaleType),
                          scaleType);
  if (auto permute = value.getDefiningOp<PermuteOp>())
    return node.permute(roundTo(node, permute.getInput(), scaleType),
                        permute.getOrder());
  return dequantize(node, quantize(node, value, scaleType), scaleType);
}

Type getWideType(NodeBuilder &node, double scale) {
  return getQuantizedType(node, {{float(scale)}, {0}, INT16_MIN, INT16_MAX},
                          node.builder.getI16Type());
}

Value reorder(NodeBuilder &node, Value value, ArrayRef<int64_t> order) {
  if (!node.require(order.size() == getRank(value) &&
                        isPermutationVector(order),
                    "an operand of rank " + Twine(getRank(value)) +
                        " cannot take the order " + formatShape(order)) ||
      llvm::is_sorted(order))
    return value;
  if (auto before = value.getDefiningOp<PermuteOp>())
    return permuteTo(node, before.getInput(),
                     applyPermutation(before.getOrder(), order));
  return permuteWeight(node, value, order);
}

/// Whether `op` leaves the elements in their order, as it moves only axes of
/// size 1 past others.
static bool movesNothing(PermuteOp op) {
  return llvm::is_sorted(
      llvm::filter_to_vector(op.getOrder(), [&](int64_t axis) {
        return getShape(op.getInput())[axis] != 1;
      }));
}

Value regroup(NodeBuilder &node, Value value, ArrayRef<int64_t> shape) {
  if (getShape(value) == shape || node.isRefused())
    return value;
  if (auto before = value.getDefiningOp<PermuteOp>();
      before && movesNothing(before))
    value = before.getInput();
  Value result = node.reshape(value, shape);
  Type type = findScaleType(value);
  if (!isConstantValue(value) || node.isRefused() || !hasStaticShape(result) ||
      (type && hasChannelScales(type)))
    return result;
  return remakeConstant(
      node, value,
      getStoredTensor(skipDequantize(value)).reshaped(getShape(result)), type);
}

Layout::Layout(int64_t rank) {
  if (rank < 3)
    return;
  order = {0, rank - 1};
  llvm::append_range(order, llvm::seq<int64_t>(1, rank - 1));
}

Layout Layout::of(ArrayRef<Value> operands) {
  int64_t rank = 0;
  for (Value operand : operands)
    rank = std::max(rank, getRank(operand));
  Layout image(rank);
  SmallVector<int64_t> back = invertPermutationVector(image.order);
  bool isImage = llvm::any_of(operands, [&](Value operand) {
    auto permute = operand.getDefiningOp<PermuteOp>();
    return permute && permute.getOrder().equals(back);
  });
  return isImage ? image : Layout(0);
}

Value Layout::enter(NodeBuilder &node, Value value) const {
  if (order.empty() || !node.requireRank(value, 0, order.size()) ||
      getRank(value) == 0)
    return value;
  Shape shape(order.size() - getRank(value), 1);
  llvm::append_range(shape, getShape(value));
  return reorder(node, regroup(node, value, shape), order);
}

Value Layout::leave(NodeBuilder &node, Value value) const {
  return order.empty() ? value
                       : reorder(node, value, invertPermutationVector(order));
}

int64_t Layout::getAxis(int64_t axis) const {
  return order.empty() ? axis : llvm::find(order, axis) - order.begin();
}

Shape Layout::arrange(ArrayRef<int64_t> perAxis) const {
  return order.empty() ? Shape(perAxis)
                       : Shape(applyPermutation(perAxis, order));
}

} // namespace mlir::armedge::tflite
