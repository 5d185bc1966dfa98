#include "armedge/Execution/Tabulate.h"
#include "armedge/Execution/Evaluator.h"

namespace mlir::armedge {

Expected<HostTensor> evaluateOn(Operation *op, const HostTensor &arguments) {
  auto vectorOf = [&](Value value) {
    Type element =
        getElementType(getRealDType(value.getType()), op->getContext());
    return RankedTensorType::get(arguments.getShape(), element);
  };
  Block block;
  Operation *copy = op->clone();
  copy->setOperand(
      0, block.addArgument(vectorOf(op->getOperand(0)), op->getLoc()));
  copy->getResult(0).setType(vectorOf(op->getResult(0)));
  block.push_back(copy);
  return evaluateOp(copy,
                    arguments.cast(getRealDType(op->getOperand(0).getType())));
}

} // namespace mlir::armedge
