#include "Bands/Skips.h"
#include "Bands/Schedule.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::armedge::bands {

namespace {
struct Skip {
  /// The ops that compute it from a small tensor, the last first.
  SmallVector<Operation *> chain;
  /// The first of the readers that get the second result.
  Operation *reader = nullptr;
  int64_t freedBits = 0;
};
} // namespace

static int64_t countBits(Value value) {
  return countElements(getShape(value)) * getBits(value);
}

/// The reader after the longest wait, if other tensors are computed meanwhile.
static Operation *findLateReader(Value value,
                                 const DenseMap<Operation *, int64_t> &steps) {
  constexpr int64_t kShortestWait = 3;
  auto readers = llvm::to_vector(value.getUsers());
  llvm::sort(readers, std::mem_fn(&Operation::isBeforeInBlock));
  Operation *late = nullptr;
  int64_t longest = kShortestWait - 1;
  for (auto [before, reader] : llvm::zip(readers, llvm::drop_begin(readers)))
    if (int64_t wait = steps.at(reader) - steps.at(before);
        wait > longest && !isa<func::ReturnOp>(reader))
      std::tie(late, longest) = std::tie(reader, wait);
  return late;
}

/// Follows ops of one operand back to a tensor of at most half the size.
static Skip traceSkip(Value value, Operation *reader, const Fusions &fusions) {
  constexpr size_t kLongestChain = 12;
  Skip skip{.reader = reader};
  for (Value source = value; skip.chain.size() < kLongestChain;) {
    Operation *op = source.getDefiningOp();
    if (!op || fusions.isConstant(source) ||
        !llvm::all_of(op->getOperands().drop_front(),
                      [&](Value other) { return fusions.isConstant(other); }))
      break;
    skip.chain.push_back(op);
    source = op->getOperand(0);
    if (!fusions.isInner(source) && 2 * countBits(source) <= countBits(value)) {
      skip.freedBits = countBits(value) - countBits(source);
      break;
    }
  }
  return skip;
}

bool recomputeSkip(func::FuncOp function) {
  Fusions fusions(function);
  DenseMap<Operation *, int64_t> steps;
  int64_t step = 0;
  for (Operation &op : function.front()) {
    step += fusions.getRole(&op) == Fusions::Role::Head && !vela::isView(&op);
    steps[&op] = step;
  }
  Skip best;
  for (Operation &op : function.front().without_terminator()) {
    Value value = op.getResult(0);
    Operation *reader =
        fusions.isConstant(value) ? nullptr : findLateReader(value, steps);
    if (Skip skip = reader ? traceSkip(value, reader, fusions) : Skip();
        skip.freedBits > best.freedBits)
      best = std::move(skip);
  }
  if (best.freedBits == 0)
    return false;

  OpBuilder builder(best.reader);
  IRMapping copies;
  for (Operation *op : llvm::reverse(best.chain))
    builder.clone(*op, copies);
  Value value = best.chain.front()->getResult(0);
  value.replaceUsesWithIf(copies.lookup(value), [&](OpOperand &use) {
    return !use.getOwner()->isBeforeInBlock(best.reader);
  });
  return true;
}

} // namespace mlir::armedge::bands
