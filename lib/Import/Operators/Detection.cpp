#include "Operators/Operators.h"

namespace mlir::armedge {

/// The result has a dynamic size until `padSelections` finds its bound.
static Value buildTorchvisionNms(Call &call) {
  Value boxes = call.tensor(0), scores = call.tensor(1);
  return call.create<NmsOp>(
      call.builder.getI64Type(), boxes, scores, /*eligible=*/Value(),
      call.builder.getF64FloatAttr(call.real(2)), /*count=*/IntegerAttr());
}

void addDetectionOperators(OperatorTable &table) {
  table.add("torchvision.nms", buildTorchvisionNms);
}

} // namespace mlir::armedge
