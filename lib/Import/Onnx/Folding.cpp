#include "Onnx/Folding.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Evaluator.h"
#include "armedge/Support/Limits.h"

namespace mlir::armedge::from_onnx {

/// Whether `op`, on operands that are known, should give way to its result.
static bool isWorthFolding(Operation &op) {
  // The scales that a file brings must reach the quantizer.
  if (op.getNumResults() != 1 || isa<QuantizeOp, DequantizeOp>(op))
    return false;
  int64_t numRead = 0;
  for (Value operand : op.getOperands())
    numRead += countElements(getShape(operand));
  return countElements(getShape(op.getResult(0))) <=
         std::max(numRead, kMaxIndexElements);
}

int64_t foldResults(Block &ops, MutableArrayRef<Item> results) {
  DenseMap<Value, HostTensor> known;
  auto isKnown = [&](Value value) {
    return value && (known.contains(value) || isStored(value));
  };
  auto get = [&](Value value) {
    return isStored(value) ? getStoredTensor(value) : known.lookup(value);
  };
  SmallVector<Operation *> foldable;
  for (Operation &op : ops) {
    if (!isStoredOp(&op) && llvm::all_of(op.getOperands(), isKnown) &&
        isWorthFolding(op)) {
      known.try_emplace(op.getResult(0));
      foldable.push_back(&op);
    }
  }
  // Where the node stays, a later pass folds its constant parts.
  if (llvm::none_of(results, [&](Item &item) { return isKnown(item.value); }))
    return 0;

  int64_t numElements = 0;
  for (Operation *op : foldable) {
    auto operands = llvm::map_to_vector(op->getOperands(), get);
    // An op that fails stays, and the first run tells why.
    std::optional<HostTensor> result =
        llvm::expectedToOptional(evaluateOp(op, operands));
    if (!result || numElements > kMaxStoredElements)
      break;
    known[op->getResult(0)] = *result;
    numElements += result->getNumElements();
  }
  for (Item &item : results)
    if (isKnown(item.value))
      if (HostTensor data = get(item.value))
        item = Item(data);
  return numElements;
}

} // namespace mlir::armedge::from_onnx
