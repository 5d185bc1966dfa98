#include "Core/Folding.h"
#include "Layers/Quantization.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Evaluator.h"
#include "armedge/Support/Limits.h"

namespace mlir::armedge {

/// Whether `op`, on operands that are known, should give way to its result.
static bool isWorthFolding(Operation &op) {
  // The scales that a file brings must reach the quantizer.
  if (op.getNumResults() != 1 || isStoredOp(&op) ||
      isa<QuantizeOp, DequantizeOp>(op))
    return false;
  int64_t numRead = 0;
  for (Value operand : op.getOperands())
    numRead += countElements(getShape(operand));
  return countElements(getShape(op.getResult(0))) <=
         std::max(numRead, kMaxIndexElements);
}

FoldedResults foldResults(llvm::iterator_range<Block::iterator> ops,
                          ArrayRef<Value> results,
                          function_ref<bool(Value)> isReadable) {
  DenseMap<Value, HostTensor> known;
  auto isKnown = [&](Value value) {
    return known.contains(value) ||
           (isStored(skipDequantize(value)) && isReadable(value));
  };
  SmallVector<Operation *> foldable;
  for (Operation &op : ops) {
    if (llvm::all_of(op.getOperands(), isKnown) && isWorthFolding(op)) {
      known.try_emplace(op.getResult(0));
      foldable.push_back(&op);
    }
  }
  // Where the node stays, a later pass folds its constant parts.
  if (llvm::none_of(results,
                    [&](Value value) { return known.contains(value); }))
    foldable.clear();

  FoldedResults folded;
  for (Operation *op : foldable) {
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value value) {
      return known.contains(value) ? known.lookup(value)
                                   : getStoredValues(skipDequantize(value));
    });
    // An op that fails stays, and the first run tells why.
    std::optional<HostTensor> result =
        llvm::expectedToOptional(evaluateOp(op, operands));
    if (!result || folded.numElements > kMaxStoredElements)
      break;
    known[op->getResult(0)] = *result;
    folded.numElements += result->getNumElements();
  }
  for (Value result : results)
    folded.tensors.push_back(known.lookup(result));
  return folded;
}

} // namespace mlir::armedge
