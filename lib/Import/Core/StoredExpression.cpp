#include "Core/StoredExpression.h"
#include "armedge/Dialect/ImportMarks.h"
#include "armedge/Execution/Evaluator.h"

namespace mlir::armedge {

static bool canRunWhileImporting(Operation *op) {
  return isa_and_present<EvaluationInterface>(op) && op->getNumResults() == 1 &&
         isMemoryEffectFree(op) && hasStaticShape(op->getResult(0)) &&
         !op->hasAttr(kMayBeWrittenMark);
}

std::optional<StoredExpression> StoredExpression::of(Value value) {
  // All steps are kept until the last is done.
  static constexpr double kMaxElements = 1 << 28;
  StoredExpression expression;
  DenseSet<Operation *> seen;
  double elements = 0;
  // An op is met twice: before its operands, and after them.
  SmallVector<std::pair<Operation *, bool>> pending{
      {value.getDefiningOp(), false}};
  while (!pending.empty()) {
    auto [op, hasOperands] = pending.pop_back_val();
    if (hasOperands) {
      expression.ops.push_back(op);
      continue;
    }
    if (!canRunWhileImporting(op))
      return std::nullopt;
    if (!seen.insert(op).second)
      continue;
    double count = 1;
    for (int64_t size : getShape(op->getResult(0)))
      count *= double(size);
    if (isa<ParameterOp>(op))
      expression.sources.push_back(op->getResult(0));
    else
      elements += count;
    if (elements > kMaxElements)
      return std::nullopt;
    pending.emplace_back(op, true);
    for (Value operand : op->getOperands())
      pending.emplace_back(operand.getDefiningOp(), false);
  }
  return expression;
}

HostTensor StoredExpression::evaluate(Value value) {
  std::optional<StoredExpression> expression = of(value);
  if (!expression)
    return {};
  DenseMap<Value, HostTensor> results;
  for (Operation *op : expression->ops) {
    Expected<HostTensor> result = evaluateOp(
        op, llvm::map_to_vector(op->getOperands(), [&](Value operand) {
          return results.at(operand);
        }));
    if (errorToBool(result.takeError()))
      return {};
    results[op->getResult(0)] = *result;
  }
  return results.at(value);
}

StringAttr StoredExpression::findTrainable() const {
  for (Value source : sources) {
    auto stored = source.getDefiningOp<ParameterOp>();
    if (stored.getTrainable())
      return stored.getNameAttr();
    if (auto name = stored->getAttrOfType<StringAttr>(kComputedFromMark))
      return name;
  }
  return nullptr;
}

} // namespace mlir::armedge
