#include "Layers/Scans.h"
#include "Core/Recipes.h"

namespace mlir::armedge {

Value runningProduct(NodeBuilder &node, Value input, int64_t axis) {
  int64_t length = node.getStaticSize(input, axis);
  for (int64_t reach = 1; reach < length; reach *= 2) {
    Value earlier = node.slice(input, axis, 0, length - reach);
    input = multiply(node, input, extendAxis(node, earlier, axis, reach, 0, 1));
  }
  return input;
}

Value scanAxis(NodeBuilder &node, Value input, int64_t axis,
               function_ref<Value(Value, Value)> combine) {
  int64_t length = node.getStaticSize(input, axis);
  for (int64_t reach = 1; reach < length; reach *= 2) {
    Value later = node.slice(input, axis, reach, length);
    later = combine(later, node.slice(input, axis, 0, length - reach));
    input = node.concat({node.slice(input, axis, 0, reach), later}, axis);
  }
  return input;
}

Value runningExtreme(NodeBuilder &node, Value input, int64_t axis,
                     BinaryKind kind) {
  return scanAxis(node, input, axis, [&](Value later, Value earlier) {
    return node.binary(kind, later, earlier);
  });
}

Value locateRunningExtremes(NodeBuilder &node, Value input, Value extremes,
                            int64_t axis) {
  Value isNew = node.binary(BinaryKind::eq, input, extremes);
  if (isFloatTensor(input.getType()))
    isNew = node.binary(BinaryKind::bitwise_or, isNew,
                        node.unary(UnaryKind::isnan, input));
  Value positions = node.where(isNew, countAlong(node, input, axis),
                               node.literal(int64_t(0)));
  return runningExtreme(node, positions, axis, BinaryKind::max);
}

} // namespace mlir::armedge
