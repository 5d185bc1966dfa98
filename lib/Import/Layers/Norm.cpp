#include "Layers/Norm.h"
#include "Core/Recipes.h"

namespace mlir::armedge {

Value layerNorm(NodeBuilder &node, Value input, ArrayRef<int64_t> axes,
                Value weight, Value bias, double eps, bool uncentered) {
  return node.create<NormalizeOp>(node.builder.getF32Type(), input, weight,
                                  bias, axes, eps, uncentered);
}

Value channelNorm(NodeBuilder &node, Value input, ArrayRef<int64_t> axes,
                  Value weight, Value bias, double eps) {
  if (getRank(input) > 2) {
    Shape shape(getRank(input) - 1, 1);
    shape.front() = -1;
    for (Value *values : {&weight, &bias})
      if (*values)
        *values = node.reshape(*values, shape);
  }
  return layerNorm(node, input, axes, weight, bias, eps);
}

Value groupNorm(NodeBuilder &node, Value input, int64_t groups, Value weight,
                Value bias, double eps) {
  if (!node.requireRank(input, 2) ||
      !node.require(groups > 0, "it has no groups"))
    return input;
  int64_t width = node.getStaticSize(input, 1) / groups;
  Sizes sizes = node.getSizes(input);
  Value grouped =
      node.reshape(input, {sizes[0], getConstantSize(node, groups),
                           getConstantSize(node, width),
                           multiplySizes(node, ArrayRef(sizes).drop_front(2))});
  for (Value *values : {&weight, &bias})
    if (*values)
      *values = node.reshape(*values, Shape{groups, width, 1});
  return node.reshape(layerNorm(node, grouped, {2, 3}, weight, bias, eps),
                      sizes);
}

} // namespace mlir::armedge
