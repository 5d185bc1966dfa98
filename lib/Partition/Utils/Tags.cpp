#include "armedge/Partition/Tags.h"
#include "armedge/Dialect/Marks.h"

namespace mlir::armedge {

llvm::hash_code hashWithoutTags(Operation *root) {
  llvm::hash_code hash = 0;
  auto add = [&](const auto &...parts) {
    hash = llvm::hash_combine(hash, parts...);
  };
  root->walk([&](Operation *op) {
    add(op, op->getBlock(), op->getName(), op->getLoc(), op->hashProperties());
    for (Value operand : op->getOperands())
      add(operand);
    for (Type type : op->getResultTypes())
      add(type);
    for (NamedAttribute mark : op->getDiscardableAttrs())
      if (mark.getName() != kRegionMark && mark.getName() != kCpuMark)
        add(mark);
    for (Region &region : op->getRegions())
      for (Block &block : region)
        for (Type type : block.getArgumentTypes())
          add(type);
  });
  return hash;
}

} // namespace mlir::armedge
