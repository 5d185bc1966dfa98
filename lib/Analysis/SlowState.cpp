#include "armedge/Analysis/SlowState.h"
#include "armedge/Dialect/StoredTensor.h"

namespace mlir::armedge {

bool Retention::selects(Operation *op) {
  auto binary = dyn_cast<BinaryOp>(op);
  return isa<ClampOp, WhereOp, ReshapeOp>(op) ||
         (binary && (binary.getKind() == BinaryKind::min ||
                     binary.getKind() == BinaryKind::max));
}

Retention::Terms Retention::getTerms(Value value) const {
  Terms terms = sums.lookup(value);
  if (terms.empty())
    terms[value].assign(countElements(getShape(value)), 1);
  return terms;
}

/// The result is empty unless `op` is a sum, or a product with a stored tensor.
Retention::Terms Retention::combineTerms(Operation *op) const {
  auto binary = dyn_cast<BinaryOp>(op);
  if (!binary || !binary.isAddSubOrMul())
    return {};
  ArrayRef<int64_t> shape = getShape(binary);
  Terms terms;
  for (unsigned side : {0, 1}) {
    Value operand = op->getOperand(side);
    HostTensor scale = HostTensor::scalar(
        binary.getKind() == BinaryKind::sub && side == 1 ? -1.0 : 1.0);
    if (binary.getKind() == BinaryKind::mul)
      scale = getStoredValues(op->getOperand(1 - side));
    if (!scale)
      continue;
    scale = scale.cast(DType::F64).broadcastTo(shape);
    for (const auto &[term, own] : getTerms(operand)) {
      HostTensor spread =
          HostTensor::copyOf<double>(getShape(operand), own).broadcastTo(shape);
      std::vector<double> &total = terms[term];
      total.resize(countElements(shape));
      for (auto [sum, x, y] : llvm::zip_equal(total, spread.values<double>(),
                                              scale.values<double>()))
        sum += x * y;
    }
  }
  return terms;
}

Retention::Retention(BlockArgument old) {
  factors[old] = 1;
  int64_t count = countElements(getShape(old));
  for (Operation &op : *old.getOwner()) {
    double largest = 0;
    bool isRounded = false, readsState = false;
    for (Value operand : op.getOperands()) {
      largest = std::max(largest, get(operand));
      isRounded |= isComputed(operand);
      // A sum such as `x - state` keeps none of it, but is a term of what does.
      readsState |= get(operand) > 0 || !sums.lookup(operand).empty();
    }
    if (!readsState || op.getNumResults() != 1)
      continue;
    Value result = op.getResult(0);
    if (!isFloatTensor(result.getType()) || !hasStaticShape(result) ||
        countElements(getShape(result)) != count)
      continue;
    if (!selects(&op)) {
      Terms terms = combineTerms(&op);
      largest = 0;
      for (int64_t index : llvm::seq(count)) {
        double total = 0;
        for (const auto &[term, own] : terms)
          total += own[index] * get(term);
        largest = std::max(largest, total);
      }
      sums[result] = std::move(terms);
      isRounded = true;
    }
    factors[result] = largest;
    if (isRounded)
      computed.insert(result);
  }
}

} // namespace mlir::armedge
