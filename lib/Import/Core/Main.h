// The function that every importer builds.

#ifndef ARMEDGE_IMPORT_CORE_MAIN_H
#define ARMEDGE_IMPORT_CORE_MAIN_H

#include "armedge/Dialect/Ops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::armedge {

/// A module, and its function `main`, which has no body yet.
inline std::pair<OwningOpRef<ModuleOp>, func::FuncOp>
makeEmptyModel(MLIRContext *context) {
  context->loadDialect<ArmEdgeDialect>();
  Builder builder(context);
  OwningOpRef<ModuleOp> module = ModuleOp::create(builder.getUnknownLoc());
  auto main = func::FuncOp::create(builder.getUnknownLoc(), "main",
                                   builder.getFunctionType({}, {}));
  module->push_back(main);
  return {std::move(module), main};
}

/// `name`, followed by `position` if it is taken.
inline std::string claimUnique(StringRef name, size_t position,
                               llvm::StringSet<> &taken) {
  std::string unique = name.str();
  while (!taken.insert(unique).second)
    unique += "_" + std::to_string(position);
  return unique;
}

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_CORE_MAIN_H
