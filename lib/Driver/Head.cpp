#include "Head.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Partition/Tail.h"
#include "armedge/Pass/ReportingPass.h"
#include "armedge/Quantization/Assignment.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::armedge {

/// The tail, and all that follows from a selection.
static DenseSet<Operation *> findReorderedOps(func::FuncOp function) {
  Tail tail(function);
  tail.addPreparation();
  DenseSet<Operation *> ops;
  for (Operation &op : function.getOps())
    if (tail.contains(&op) ||
        llvm::any_of(op.getOperands(), [&](Value operand) {
          return ops.contains(operand.getDefiningOp());
        }))
      ops.insert(&op);
  return ops;
}

/// The computed reals that enter `reordered` on their way to `output`. Empty if
/// weights lie between, since their noise must be judged too.
static SmallVector<Value>
findTailInputs(Value output, const DenseSet<Operation *> &reordered,
               const DenseSet<Operation *> &constants) {
  SetVector<Value> values;
  values.insert(output);
  SmallVector<Value> inputs;
  for (size_t next = 0; next < values.size(); ++next) {
    Value value = values[next];
    Operation *op = value.getDefiningOp();
    if (!reordered.contains(op)) {
      if (next > 0 && isFloatTensor(value.getType()) && !constants.contains(op))
        inputs.push_back(value);
    } else if (isa<WeightedOpInterface, MatmulOp>(op)) {
      return {};
    } else {
      values.insert_range(op->getOperands());
    }
  }
  return inputs;
}

static bool returnWhatTailsRead(func::FuncOp function) {
  DenseSet<Operation *> reordered = findReorderedOps(function);
  DenseSet<Operation *> constants = findConstantOps(function);
  OpBuilder builder(function.front().getTerminator());
  bool changed = false;
  for (OpOperand &output : Signature(function).getOutputs()) {
    SmallVector<Value> parts =
        findTailInputs(output.get(), reordered, constants);
    if (parts.empty())
      continue;
    // Like the tail, these leave each tensor its own scale.
    GraphBuilder graph(builder, output.get().getLoc());
    for (Value &part : parts) {
      part = graph.reshape(part, Shape{countElements(getShape(part))});
      Tail::mark(part.getDefiningOp());
    }
    output.set(graph.concat(parts, 0));
    Tail::mark(output.get().getDefiningOp());
    changed = true;
  }
  updateSignature(function);
  return changed;
}

std::optional<OwnedModule> findHead(const OwnedModule &source,
                                    const CompileSpec &spec) {
  func::FuncOp function = getFunctionToQuantize(*source.module);
  if (!function || getStage(*source.module) != Stage::Imported ||
      llvm::none_of(llvm::make_pointer_range(function.getOps()),
                    llvm::IsaPred<NmsOp, SortOp>))
    return std::nullopt;
  OwnedModule head = source.clone();
  // The compile of the whole has said all that there is to say.
  ScopedDiagnosticHandler silence(head.context.get(), [](Diagnostic &) {});
  auto pipeline = llvm::expectedToOptional(buildReferencePipeline(spec));
  if (!pipeline || failed(runPipeline(*head.module, *pipeline)) ||
      !returnWhatTailsRead(getEntryFunction(*head.module)))
    return std::nullopt;
  eraseDeadOps(*head.module);
  return head;
}

} // namespace mlir::armedge
