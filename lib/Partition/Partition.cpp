#include "Utils/Entry.h"
#include "armedge/Conversion/Legality.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Partition/Passes.h"
#include "armedge/Partition/Tags.h"
#include "armedge/Partition/Tail.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include <set>

namespace mlir::armedge {

#define GEN_PASS_DEF_PARTITIONPASS
#include "armedge/Partition/Passes.h.inc"

namespace {

/// What has been decided about one op.
struct Decision {
  bool isOnNpu() const { return !cpuReason; }

  /// Why it stays on the CPU. A conversion of type or layout has an empty
  /// reason.
  std::optional<std::string> cpuReason;
  /// On the NPU, its region. On the CPU, the first region that can follow it.
  int64_t region = 0;
  /// Whether it is too slight to be worth a region, and follows no NPU work.
  bool isTrivial = false;
};

bool isView(Operation *op) {
  return isa<AliasOp, CloneOp, DropoutOp, PermuteOp, ReshapeOp>(op);
}

/// Whether `op` changes the layout of an input or output, and so is none of the
/// model's own ops.
bool convertsLayout(Operation *op) {
  if (!isa<PermuteOp>(op))
    return false;
  auto entry = cast<func::FuncOp>(op->getParentOp());
  auto input = dyn_cast<BlockArgument>(op->getOperand(0));
  if (input && entry.getArgAttr(input.getArgNumber(), kPermutationMark))
    return true;
  return llvm::any_of(op->getUses(), [&](OpOperand &use) {
    return isa<func::ReturnOp>(use.getOwner()) &&
           entry.getResultAttr(use.getOperandNumber(), kPermutationMark);
  });
}

std::optional<std::string> findCpuReason(Operation *op, const Target &target) {
  if (auto mark = op->getAttrOfType<StringAttr>(kCpuMark))
    return mark.str();
  if (auto quantize = dyn_cast<QuantizeOp>(op)) {
    if (isStored(quantize.getInput()))
      return "it quantizes a stored tensor at run time; run "
             "armedge-fuse-constant-args first";
    if (quantize.getInput().getDefiningOp<DequantizeOp>())
      return "it converts between two quantized types by way of float; use "
             "armedge.requantize";
  }
  if (isa<QuantizeOp, DequantizeOp>(op))
    return "";
  if (std::optional<Refusal> refusal = findRefusal(op, target))
    return refusal->reason + "; " + refusal->remedy;
  return std::nullopt;
}

void reportRefusal(Operation *op, StringRef reason, bool isError) {
  Location location = op->getLoc();
  InFlightDiagnostic message =
      isError ? emitError(location) : emitRemark(location);
  message << getOperatorName(op);
  if (Layer layer = Layer::of(location); !layer.getName().empty())
    message << " in " << layer.describe();
  message << (isError ? " cannot run on the NPU: " : " stays on the CPU: ")
          << reason;
}

/// Sets the mark `name`, or removes it if `value` is null.
bool setMark(Operation *op, StringRef name, Attribute value) {
  if (op->getAttr(name) == value)
    return false;
  if (value)
    op->setAttr(name, value);
  else
    op->removeAttr(name);
  return true;
}

/// Each step is one sweep over the ops, which stand in topological order.
class Partitioner {
public:
  explicit Partitioner(Block &body) : body(body) {}

  /// Returns whether any op was refused.
  bool findRefusals(const Target &target, bool areErrors) {
    bool isAnyRefused = false;
    Tail tail(cast<func::FuncOp>(body.getParentOp()));
    std::set<std::pair<const void *, std::string>> told;
    for (Operation &op : body.without_terminator()) {
      if (isStoredOp(&op))
        continue;
      std::optional<std::string> reason = findCpuReason(&op, target);
      if (!reason && !areErrors && tail.contains(&op))
        reason = kTailReason;
      if (reason && !reason->empty()) {
        // The ops of one layer need not each say the same.
        if ((areErrors || reason != kTailReason) &&
            told.emplace(op.getLoc().getAsOpaquePointer(), *reason).second)
          reportRefusal(&op, *reason, areErrors);
        isAnyRefused = true;
      }
      decisions[&op].cpuReason = std::move(reason);
    }
    return isAnyRefused;
  }

  /// A view or an op on constants would cost more in a region of its own than
  /// on the CPU.
  void releaseTrivialOps() {
    DenseSet<Value> variable(llvm::from_range, body.getArguments());
    for (auto &[op, decision] : decisions) {
      bool isVariable = llvm::any_of(op->getOperands(), [&](Value operand) {
        return variable.contains(operand);
      });
      if (isVariable)
        variable.insert_range(op->getResults());
      if (decision.isOnNpu())
        decision.isTrivial = !isVariable || (isView(op) && !followsNpuWork(op));
    }
    for (auto &[op, decision] : llvm::reverse(decisions))
      if (decision.isTrivial && !findFirstUserRegion(op))
        decision = {convertsLayout(op) ? "" : kTooSlightReason};
  }

  /// An op joins the earliest region that it can. A path then gains a region
  /// only where it passes through the CPU, so no division has fewer.
  void assignRegions() {
    for (auto &[op, decision] : decisions)
      for (Value operand : op->getOperands())
        if (const Decision *producer = find(operand.getDefiningOp())) {
          bool leavesNpu = producer->isOnNpu() && !decision.isOnNpu();
          decision.region =
              std::max(decision.region, producer->region + (leavesNpu ? 1 : 0));
        }
    // Trivial ops wait for their users, which saves a tensor between regions.
    for (auto &[op, decision] : llvm::reverse(decisions))
      if (decision.isTrivial)
        decision.region = *findFirstUserRegion(op);
  }

  bool hasSeveralRegions() const {
    return llvm::any_of(decisions, [](const auto &entry) {
      return entry.second.isOnNpu() && entry.second.region > 0;
    });
  }

  Change setMarks(bool isWhole) {
    Builder builder(body.getParentOp());
    bool changed = setMark(body.getTerminator(), kRegionMark,
                           isWhole ? builder.getI64IntegerAttr(0) : nullptr);
    for (auto &[op, decision] : decisions) {
      changed |= setMark(op, kRegionMark,
                         decision.isOnNpu()
                             ? builder.getI64IntegerAttr(decision.region)
                             : nullptr);
      if (decision.cpuReason)
        changed |=
            setMark(op, kCpuMark, builder.getStringAttr(*decision.cpuReason));
    }
    for (Operation &op : body)
      if (isStoredOp(&op))
        changed |= setMark(&op, kRegionMark, getCommonMark(op.getUsers()));
    return changedIf(changed);
  }

private:
  static Attribute getCommonMark(Operation::user_range users) {
    auto marks = llvm::map_to_vector(
        users, [](Operation *user) { return user->getAttr(kRegionMark); });
    return !marks.empty() && llvm::all_equal(marks) ? marks[0] : nullptr;
  }

  const Decision *find(Operation *op) const {
    const auto *entry = decisions.find(op);
    return entry == decisions.end() ? nullptr : &entry->second;
  }

  bool followsNpuWork(Operation *view) const {
    const Decision *producer = find(view->getOperand(0).getDefiningOp());
    return producer && producer->isOnNpu() && !producer->isTrivial;
  }

  /// Returns nothing unless `op` has users and all are on the NPU.
  std::optional<int64_t> findFirstUserRegion(Operation *op) const {
    std::optional<int64_t> first;
    for (Operation *user : op->getUsers()) {
      const Decision *decision = find(user);
      if (!decision || !decision->isOnNpu())
        return std::nullopt;
      first = std::min(decision->region, first.value_or(decision->region));
    }
    return first;
  }

  Block &body;
  /// Holds all ops but stored tensors and the terminator, in order.
  llvm::MapVector<Operation *, Decision> decisions;
};

/// Whether some output can be written by the NPU.
bool hasNpuOutput(func::FuncOp entry, const Target &target) {
  return llvm::any_of(
      entry.front().getTerminator()->getOperands(), [&](Value output) {
        auto dequantize = output.getDefiningOp<DequantizeOp>();
        return !findTensorRefusal(dequantize ? dequantize.getInput() : output,
                                  target);
      });
}

struct PartitionPass : ReportingPass<impl::PartitionPassBase<PartitionPass>> {
  using ReportingPass::ReportingPass;

  bool erasesDeadOps() const override { return false; }

  FailureOr<Change> transform() override {
    if (failed(checkSingleEntry(getOperation())))
      return failure();
    func::FuncOp entry = findUndividedEntry(getOperation());
    if (!entry)
      return Change::Unchanged;
    const Target &target = getTarget(entry);
    Partitioner partitioner(entry.front());
    bool isAnyRefused = partitioner.findRefusals(target, requireNpu);
    if (isAnyRefused && requireNpu)
      return failure();
    if (isAnyRefused)
      partitioner.releaseTrivialOps();
    partitioner.assignRegions();

    bool isWhole = !isAnyRefused && !partitioner.hasSeveralRegions() &&
                   hasNpuOutput(entry, target);
    if (!isWhole && requireNpu)
      return emitError(entry.getLoc(),
                       "the model is not one NPU region with an output; return "
                       "a tensor that is quantized, or drop --require-npu");
    return partitioner.setMarks(isWhole);
  }
};

} // namespace

} // namespace mlir::armedge
