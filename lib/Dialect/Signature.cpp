#include "armedge/Dialect/Signature.h"

namespace mlir::armedge {

MutableArrayRef<BlockArgument> Signature::getArguments() const {
  return function.getArguments();
}

MutableArrayRef<OpOperand> Signature::getResults() const {
  return function.front().getTerminator()->getOpOperands();
}

BlockArgument Signature::getOldState(OpOperand &result) const {
  size_t fromEnd = getResults().size() - result.getOperandNumber();
  return fromEnd <= numState ? *(getArguments().end() - fromEnd) : nullptr;
}

OpOperand *Signature::getNewState(BlockArgument argument) const {
  size_t fromEnd = getArguments().size() - argument.getArgNumber();
  return fromEnd <= numState ? getResults().end() - fromEnd : nullptr;
}

ElementsAttr Signature::getInitialValue(BlockArgument argument) const {
  return function.getArgAttrOfType<ElementsAttr>(argument.getArgNumber(),
                                                 kStateMark);
}

LogicalResult checkSingleEntry(ModuleOp module) {
  func::FuncOp entry = getEntryFunction(module);
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    if (function != entry && function.isPublic() && !function.isExternal() &&
        !function->hasAttr(kRegionMark))
      return emitError(function.getLoc())
             << "function '" << function.getName()
             << "' is public, but a model has one entry function, here '"
             << entry.getName()
             << "'; move it to a file of its own, or mark it private if it is "
                "a helper";
  return success();
}

} // namespace mlir::armedge
