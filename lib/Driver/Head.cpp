#include "Head.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Partition/Joins.h"
#include "armedge/Partition/Tail.h"
#include "armedge/Pass/ReportingPass.h"
#include "armedge/Quantization/Assignment.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::armedge {

/// Whether the positions that `sort` gives pick from another tensor.
static bool feedsGather(SortOp sort) {
  SetVector<Operation *> ops;
  if (sort.getIndices())
    ops.insert(sort);
  for (size_t next = 0; next < ops.size(); ++next)
    for (OpOperand &use : ops[next]->getUses()) {
      Operation *user = use.getOwner();
      if (isa<GatherOp, TakeOp>(user) && use.getOperandNumber() == 1)
        return true;
      if (llvm::none_of(user->getResultTypes(), isFloatTensor))
        ops.insert(user);
    }
  return false;
}

/// Those whose elements `op` moves, without its indices and sizes.
static ValueRange getPickedOperands(Operation *op) {
  if (isa<ConcatOp>(op))
    return op->getOperands();
  return op->getOperands().take_front(isa<UpdateSliceOp>(op) ? 2 : 1);
}

/// The number of values that an argmax behind `integers` chooses among.
static std::optional<int64_t> countChoices(Value integers) {
  Operation *op = integers.getDefiningOp();
  while (isa_and_present<GatherOp, PermuteOp, ReshapeOp, SliceOp, TakeOp>(op))
    op = op->getOperand(0).getDefiningOp();
  auto argmax = dyn_cast_or_null<ArgmaxOp>(op);
  if (!argmax)
    return std::nullopt;
  return getShape(argmax.getInput())[argmax.getAxis()];
}

namespace {
class HeadBuilder {
public:
  explicit HeadBuilder(func::FuncOp function)
      : function(function), tail(function),
        constants(findConstantOps(function)),
        builder(function.front().getTerminator()) {
    tail.addPreparation();
    DenseSet<Value> keys;
    for (SortOp sort : function.getOps<SortOp>())
      if (feedsGather(sort))
        keys.insert(sort.getInput());
    for (Operation &op : function.getOps()) {
      if (tail.contains(&op) || readsAnyOf(op, behindTail))
        behindTail.insert(&op);
      if (behindTail.contains(&op) || readsAnyOf(op, reordered) ||
          (isa<SortOp>(op) && keys.contains(op.getOperand(0))))
        reordered.insert(&op);
    }
  }

  /// Returns whether any output changed.
  bool returnWhatTailsRead() {
    bool changed = false;
    for (OpOperand &output : Signature(function).getOutputs()) {
      SmallVector<Value> parts = findParts(output.get());
      if (parts.empty())
        continue;
      GraphBuilder graph(builder, output.get().getLoc());
      for (Value &part : parts)
        part = keepScales(flatten(part, graph));
      output.set(keepScales(graph.concat(parts, 0)));
      changed = true;
    }
    updateSignature(function);
    return changed;
  }

private:
  static Value flatten(Value value, GraphBuilder &graph) {
    return graph.reshape(value, Shape{countElements(getShape(value))});
  }

  /// Leaves each tensor its own scale, as a tail does. A tail's mark would draw
  /// ops to the CPU that the whole model has on the NPU.
  Value keepScales(Value value) {
    Operation *op = value.getDefiningOp();
    op->setDiscardableAttr(kKeepFloatMark, builder.getUnitAttr());
    op->setDiscardableAttr(kCpuMark, builder.getStringAttr("it is a probe"));
    return value;
  }

  /// The computed reals that enter the reordered ops on their way to `output`,
  /// or decide what enters. Empty if only the output itself shows the noise of
  /// those ops.
  SmallVector<Value> findParts(Value output) {
    if (!reordered.contains(output.getDefiningOp()))
      return {};
    SetVector<Value> values;
    values.insert(output);
    SmallVector<Value> parts;
    for (size_t next = 0; next < values.size(); ++next) {
      Value value = values[next];
      Operation *op = value.getDefiningOp();
      bool isFloat = isFloatTensor(value.getType());
      if (constants.contains(op))
        continue;
      if (isFloat && !reordered.contains(op)) {
        parts.push_back(value);
        continue;
      }
      if (!op || isBesideItsExtreme(op))
        continue;
      if (isa<WeightedOpInterface, MatmulOp>(op))
        return {};
      if (isFloat && !behindTail.contains(op)) {
        if (!onlyPicksElements(op) && !isa<SortOp>(op) &&
            !castsIntegersToFloat(op))
          return {};
        if (joinsFloats(op) && !parts.emplace_back(joinSources(op)))
          return {};
      }
      values.insert_range(op->getOperands());
    }
    return parts;
  }

  /// Where a model takes the best score too, that is judged, and not the many
  /// that it drops.
  bool isBesideItsExtreme(Operation *op) const {
    return isa<ArgmaxOp>(op) && !reordered.contains(op) &&
           llvm::any_of(op->getOperand(0).getUsers(), llvm::IsaPred<ReduceOp>);
  }

  /// Behind a short topk, the NPU gives all that `join` picks from one scale.
  /// So does the concat that this returns. Null if some of it is computed.
  Value joinSources(Operation *join) {
    GraphBuilder graph(builder, join->getLoc());
    SetVector<Value> values(llvm::from_range, getPickedOperands(join));
    SmallVector<Value> sources;
    for (size_t next = 0; next < values.size(); ++next) {
      Value value = values[next];
      Operation *op = value.getDefiningOp();
      if (!reordered.contains(op)) {
        sources.push_back(flatten(value, graph));
      } else if (castsIntegersToFloat(op)) {
        std::optional<int64_t> count = countChoices(op->getOperands().back());
        if (!count)
          return nullptr;
        sources.push_back(
            graph.constant(HostTensor::copyOf<int64_t>(
                               {*count}, llvm::to_vector(llvm::seq(*count)))
                               .cast(getRealDType(value.getType())),
                           "classes"));
      } else if ((onlyPicksElements(op) && !isa<PutOp, CopyOp>(op)) ||
                 isa<SortOp>(op)) {
        values.insert_range(getPickedOperands(op));
      } else {
        return nullptr;
      }
    }
    Value joined = graph.concat(sources, 0);
    joined.getDefiningOp()->setDiscardableAttrs(
        join->getDiscardableAttrDictionary());
    return joined;
  }

  func::FuncOp function;
  Tail tail;
  DenseSet<Operation *> constants;
  /// The tail and all that follows it. The second also has what follows a short
  /// topk that picks rows.
  DenseSet<Operation *> behindTail, reordered;
  OpBuilder builder;
};
} // namespace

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
  auto pipeline = llvm::expectedToOptional(buildCleanUpPipeline(spec));
  if (!pipeline || failed(runPipeline(*head.module, *pipeline)))
    return std::nullopt;
  // The tail must be the one that armedge-place-tails finds.
  function = getEntryFunction(*head.module);
  if (!Tail(function).empty())
    sliceAheadOfJoins(function);
  if (!HeadBuilder(function).returnWhatTailsRead())
    return std::nullopt;
  eraseDeadOps(*head.module);
  return head;
}

} // namespace mlir::armedge
