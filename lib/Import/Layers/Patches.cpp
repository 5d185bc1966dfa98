#include "Layers/Patches.h"
#include "Core/Recipes.h"

namespace mlir::armedge {

/// It is a transposed convolution, whose weight sends each channel to one place
/// in the kernel.
Value foldPatches(NodeBuilder &node, Value input, const PatchGrid &grid) {
  Shape counts, after;
  for (auto [size, kernel, stride, dilation, first, last] :
       llvm::zip_equal(grid.image, grid.kernel, grid.stride, grid.dilation,
                       grid.before, grid.after)) {
    if (!node.require(stride > 0 && kernel > 0,
                      "its stride or kernel is not positive"))
      return input;
    int64_t travel = size + first + last - dilation * (kernel - 1) - 1;
    counts.push_back(travel / stride + 1);
    after.push_back(last - travel % stride);
  }
  if (!node.requireShape(grid.kernel) || !node.requireShape(counts))
    return input;
  Type real = node.builder.getF32Type();
  int64_t area = countElements(grid.kernel);
  int64_t groups = node.getStaticSize(input, 1) / area;
  OpFoldResult side = getConstantSize(node, area);
  Value identity = node.cast(
      makeTriangle(node, side, side, BinaryKind::eq, getConstantSize(node, 0)),
      real);
  Shape shape{groups * area, 1};
  shape.append(grid.kernel);
  Value weight = node.reshape(
      broadcastTo(node, identity, node.getSizes(Shape{groups, area, area})),
      shape);
  Value patches = replaceAxes(node, input, 2, 1, node.getSizes(counts));
  return node.create<ConvOp>(real, patches, weight, Value(), grid.stride,
                             grid.dilation, grid.before, after, groups,
                             /*transposed=*/true);
}

} // namespace mlir::armedge
