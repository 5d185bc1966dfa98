#include "Ranges/UnseenCases.h"
#include "armedge/Analysis/SlowState.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Execution/Simulation.h"

namespace mlir::armedge {

/// Measures only what follows from `changed`. The rest would repeat its
/// extremes, which calibration takes for hard limits.
static Error measureAgain(func::FuncOp function, DenseSet<Value> changed,
                          StringRef samplesPath, size_t limit,
                          Measurements &measurements) {
  for (Operation &op : function.getOps())
    if (llvm::any_of(op.getOperands(),
                     [&](Value operand) { return changed.contains(operand); }))
      changed.insert_range(op.getResults());
  Expected<Simulation> simulation = Simulation::open(function, samplesPath);
  if (!simulation)
    return simulation.takeError();
  return simulation->stream("Calibrating", limit,
                            [&](Value value, const HostTensor &tensor) {
                              if (changed.contains(value))
                                measurements.see(value, tensor);
                              return OrderedStep();
                            });
}

Error measureSettledState(func::FuncOp function, StringRef samplesPath,
                          size_t limit, Measurements &measurements) {
  ArrayAttr original = function.getArgAttrsAttr();
  DenseSet<Value> changed;
  for (BlockArgument old : Signature(function).getOldState()) {
    if (auto settled = function.getArgAttrOfType<ElementsAttr>(
            old.getArgNumber(), kSettledStateMark)) {
      function.setArgAttr(old.getArgNumber(), kStateMark, settled);
      changed.insert(old);
    }
  }
  if (changed.empty())
    return Error::success();
  Error error =
      measureAgain(function, changed, samplesPath, limit, measurements);
  function.setArgAttrsAttr(original);
  return error;
}

/// A term for the scores of `softmax` that leaves its rows all lengths.
static HostTensor getPaddingTerm(SoftmaxOp softmax) {
  static constexpr float kDepth = -1e4;
  ArrayRef<int64_t> shape = getShape(softmax);
  int64_t length = shape[softmax.getAxis()];
  int64_t inner = countElements(shape.drop_front(softmax.getAxis() + 1));
  HostTensor term = HostTensor::allocate(DType::F32, shape);
  for (auto [index, value] : llvm::enumerate(term.mutableValues<float>())) {
    int64_t row = index / (length * inner) * inner + index % inner;
    value = int64_t(index) / inner % length > row % length ? kDepth : 0;
  }
  return term;
}

Error measurePadding(func::FuncOp function, StringRef samplesPath, size_t limit,
                     const FillAnalysis &fills, Measurements &measurements) {
  static constexpr size_t kMaxSamples = 16;
  // A fill this far below all scores leaves next to nothing in a softmax.
  static constexpr double kLeastDepth = 8;
  SmallVector<Operation *> sums;
  DenseSet<Value> changed;
  for (SoftmaxOp softmax : function.getOps<SoftmaxOp>()) {
    double lowest = measurements.getLowest(softmax.getInput());
    if (softmax.getLog() ||
        llvm::none_of(fills.lookup(softmax.getInput()), [&](Fill fill) {
          return fill.isLikely && fill.value < 2 * lowest - kLeastDepth;
        }))
      continue;
    OpBuilder builder(softmax);
    GraphBuilder graph(builder, softmax.getLoc());
    Value sum =
        graph.binary(BinaryKind::add, softmax.getInput(),
                     graph.constant(getPaddingTerm(softmax), "padding"));
    softmax.getInputMutable().set(sum);
    sums.push_back(sum.getDefiningOp());
    changed.insert(sum);
  }
  if (sums.empty())
    return Error::success();
  Error error = measureAgain(function, changed, samplesPath,
                             std::min(limit, kMaxSamples), measurements);
  for (Operation *sum : sums) {
    Operation *term = sum->getOperand(1).getDefiningOp();
    sum->getResult(0).replaceAllUsesWith(sum->getOperand(0));
    sum->erase();
    term->erase();
  }
  return error;
}

} // namespace mlir::armedge
