#include "Layers/Suppression.h"

namespace mlir::armedge {

KeptBoxes suppressBoxes(NodeBuilder &node, const Suppression &suppression) {
  Value eligible = suppression.eligible;
  if (suppression.scoreThreshold) {
    Value passes = node.binary(BinaryKind::gt, suppression.scores,
                               node.literal(*suppression.scoreThreshold));
    eligible = eligible ? node.binary(BinaryKind::bitwise_and, eligible, passes)
                        : passes;
  }
  int64_t count = std::clamp<int64_t>(
      suppression.count, 0, node.getStaticSize(suppression.scores, -1));
  Value indices = node.create<NmsOp>(
      node.builder.getI64Type(), suppression.boxes, suppression.scores,
      eligible, node.builder.getF64FloatAttr(suppression.iouThreshold),
      node.builder.getI64IntegerAttr(count));
  return {indices,
          node.binary(BinaryKind::ge, indices, node.literal(int64_t(0)))};
}

} // namespace mlir::armedge
