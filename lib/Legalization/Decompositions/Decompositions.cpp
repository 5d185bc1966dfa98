#include "Decompositions/Decompositions.h"
#include "armedge/Dialect/StoredTensor.h"

namespace mlir::armedge {

void passOnMarks(Operation *op, Operation *previous) {
  for (Operation *built = op->getPrevNode(); built != previous;
       built = built->getPrevNode())
    if (!isa<ParameterOp, LiteralOp>(built))
      built->setDiscardableAttrs(op->getDiscardableAttrDictionary());
}

bool isKnownAheadOfTime(Value value) {
  // Weights are reparametrized in a few steps, and the bound keeps passes
  // linear.
  static constexpr size_t kMaxValues = 128;
  llvm::SmallSetVector<Value, 8> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next) {
    Operation *producer = sources[next].getDefiningOp();
    if (!producer || !isMemoryEffectFree(producer) ||
        sources.size() > kMaxValues)
      return false;
    sources.insert_range(producer->getOperands());
  }
  return true;
}

bool isFixedScalar(Value value) {
  auto parameter = value.getDefiningOp<ParameterOp>();
  return getStoredScalar(value) && !(parameter && parameter.getTrainable());
}

} // namespace mlir::armedge
