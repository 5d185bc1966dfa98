#include "armedge/Execution/Tabulate.h"
#include "armedge/Execution/Evaluator.h"

namespace mlir::armedge {

Expected<HostTensor> evaluateOn(Operation *op, ArrayRef<HostTensor> arguments) {
  auto vectorOf = [&](Value value) {
    Type element =
        getElementType(getRealDType(value.getType()), op->getContext());
    return RankedTensorType::get(arguments.front().getShape(), element);
  };
  Block block;
  Operation *copy = op->clone();
  SmallVector<HostTensor> operands;
  for (auto [operand, argument] : llvm::zip(copy->getOpOperands(), arguments)) {
    operands.push_back(argument.cast(getRealDType(operand.get().getType())));
    operand.set(block.addArgument(vectorOf(operand.get()), op->getLoc()));
  }
  copy->getResult(0).setType(vectorOf(op->getResult(0)));
  block.push_back(copy);
  return evaluateOp(copy, operands);
}

Expected<HostTensor> evaluateOn(Operation *op, const HostTensor &arguments) {
  return evaluateOn(op, ArrayRef(arguments));
}

} // namespace mlir::armedge
