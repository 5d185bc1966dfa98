#include "Utils/Entry.h"
#include "armedge/Dialect/Marks.h"

namespace mlir::armedge {

func::FuncOp findUndividedEntry(ModuleOp module) {
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    if (function->hasAttr(kRegionMark))
      return nullptr;
  func::FuncOp entry = getEntryFunction(module);
  return entry && entry.getBody().hasOneBlock() ? entry : nullptr;
}

bool markAsConversion(Operation *op) {
  if (op->hasAttr(kCpuMark))
    return false;
  op->setAttr(kCpuMark, StringAttr::get(op->getContext()));
  return true;
}

} // namespace mlir::armedge
