#include "Ranges/PositionSweep.h"
#include "armedge/Analysis/Positions.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Evaluator.h"

namespace mlir::armedge {

static constexpr size_t kSweptPositions = 64;

static ArrayRef<int64_t> getPositionBounds(Operation *op) {
  auto mark = op->getAttrOfType<DenseI64ArrayAttr>(kPositionMark);
  return mark && mark.size() == 2 && isa<CastOp, TakeOp, WhereOp>(op)
             ? mark.asArrayRef()
             : ArrayRef<int64_t>();
}

static unsigned getPositionOperand(Operation *op) { return isa<TakeOp>(op); }

/// Whether the result of `op` at one position tells its range at another. A
/// quotient could meet a divisor that never goes with its dividend.
static bool carriesPosition(Operation *op, bool readsData) {
  auto binary = dyn_cast<BinaryOp>(op);
  return isa<ObserveOp, PutOp>(op) || onlyRearranges(op) ||
         (binary && binary.isAddSubOrMul()) ||
         ((worksByElement(op) || isa<LinearOp, MatmulOp>(op)) && !readsData);
}

PositionSweep::PositionSweep(func::FuncOp function, size_t numSamples) {
  static constexpr size_t kMaxKeptElements = 1 << 24;

  DenseSet<Value> constants;
  size_t elements = 1;
  for (Operation &op : function.getOps()) {
    if (op.getNumResults() != 1 || !hasStaticShape(op.getResult(0)))
      continue;
    Value result = op.getResult(0);
    if (isStored(result) ||
        (isa<ObserveOp>(op) && constants.contains(op.getOperand(0))))
      constants.insert(result);
    bool isSource = !getPositionBounds(&op).empty();
    bool readsSwept = false, readsData = false;
    for (Value operand : op.getOperands()) {
      readsSwept |= swept.contains(operand);
      readsData |= swept.lookup_or(operand, !constants.contains(operand));
    }
    if (!isFloatTensor(result.getType()) ||
        !(isSource || (readsSwept && carriesPosition(&op, readsData))))
      continue;
    if (isSource)
      positions.insert(op.getOperand(getPositionOperand(&op)));
    ops.push_back(&op);
    for (Value operand : op.getOperands())
      if (!swept.contains(operand) && !isStored(operand) &&
          operands.try_emplace(operand).second && !constants.contains(operand))
        elements += countElements(getShape(operand));
    swept[result] = readsData && (!isSource || isa<WhereOp>(op));
  }
  size_t kept =
      std::clamp<size_t>(kMaxKeptElements / elements, 1, kSweptPositions);
  stride = std::max<size_t>(llvm::divideCeil(numSamples, kept), 1);
}

void PositionSweep::see(Value value, const HostTensor &tensor) {
  auto found = operands.find(value);
  if (found == operands.end())
    return;
  Operand &operand = found->second;
  if (operand.numSeen++ % stride == 0)
    operand.kept.push_back(tensor);
  if (!positions.contains(value))
    return;
  operand.seen.resize(tensor.getNumElements(), {INFINITY, -INFINITY});
  for (auto [index, range] : llvm::enumerate(operand.seen)) {
    double position = tensor.getElement(index);
    range = range.unite({position, position});
  }
}

HostTensor PositionSweep::choosePosition(Operation *op, double share) const {
  ArrayRef<int64_t> bounds = getPositionBounds(op);
  Value position = op->getOperand(getPositionOperand(op));
  if (bounds.empty() || !operands.contains(position))
    return {};
  double below = 0, above = 0;
  for (Range seen : operands.at(position).seen) {
    below = std::max(below, seen.low - bounds[0]);
    above = std::max(above, bounds[1] - seen.high);
  }
  if (below + above == 0)
    return {};
  // The ends come first and last, whichever side is the longer.
  double offset = std::round(share * (below + above - 1));
  double value = offset < below ? bounds[0] + offset
                                : bounds[1] - (below + above - 1 - offset);
  return HostTensor::filled(getStorageDType(position.getType()),
                            getShape(position), value);
}

Error PositionSweep::run(Measurements &measurements) const {
  for (auto [value, readsData] : swept)
    if (!readsData)
      measurements.keepExtremes(value);
  if (llvm::none_of(ops,
                    [&](Operation *op) { return bool(choosePosition(op, 0)); }))
    return Error::success();
  for (size_t step = 0; step < kSweptPositions; ++step) {
    DenseMap<Value, HostTensor> tensors;
    DenseSet<Value> moved;
    for (const auto &[value, operand] : operands) {
      if (operand.kept.empty())
        return Error::success();
      tensors[value] = operand.kept[step % operand.kept.size()];
    }
    for (Operation *op : ops) {
      Value result = op->getResult(0);
      SmallVector<HostTensor> arguments;
      for (Value operand : op->getOperands()) {
        arguments.push_back(isStored(operand) ? getStoredTensor(operand)
                                              : tensors.at(operand));
        if (moved.contains(operand))
          moved.insert(result);
      }
      if (HostTensor position =
              choosePosition(op, double(step) / (kSweptPositions - 1))) {
        arguments[getPositionOperand(op)] = position;
        moved.insert(result);
      }
      HostTensor &tensor = tensors[result];
      if (Error error = evaluateOp(op, arguments).moveInto(tensor))
        return error;
      // A function may be undefined at a position that is never used.
      if (moved.contains(result) &&
          llvm::none_of(tensor.values<float>(),
                        [](float x) { return std::isnan(x); }))
        measurements.see(result, tensor);
    }
  }
  return Error::success();
}

} // namespace mlir::armedge
