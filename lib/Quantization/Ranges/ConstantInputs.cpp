#include "Ranges/ConstantInputs.h"
#include "armedge/Dialect/Signature.h"

namespace mlir::armedge {

ConstantInputs::ConstantInputs(func::FuncOp function) {
  Signature signature(function);
  for (BlockArgument input : signature.getInputs())
    if (!input.use_empty() && countElements(getShape(input)) > 0)
      inputs[input].name = signature.getName(input);
}

void ConstantInputs::see(Value value, const HostTensor &tensor) {
  auto *found = inputs.find(value);
  if (found == inputs.end() || found->second.varies)
    return;
  Input &input = found->second;
  if (!input.first) {
    input.first = tensor.clone();
    return;
  }
  ++input.repeats;
  input.varies = input.first.bytes() != tensor.bytes();
}

void ConstantInputs::warn() const {
  for (const auto &[value, input] : inputs)
    if (input.repeats > 0 && !input.varies)
      emitWarning(UnknownLoc::get(value.getContext())) << llvm::formatv(
          "input '{0}' is the same in all calibration samples, so other values "
          "may saturate; give it the values that it has in use, or make it a "
          "buffer of the model",
          input.name);
}

} // namespace mlir::armedge
