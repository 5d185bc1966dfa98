#include "Utils/Entry.h"
#include "armedge/Conversion/Legality.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Partition/Passes.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"
#include <map>

namespace mlir::armedge {

#define GEN_PASS_DEF_OUTLINEPASS
#include "armedge/Partition/Passes.h.inc"

namespace {

/// When an op runs: in a region, or on the CPU after it.
struct SchedulePosition {
  auto operator<=>(const SchedulePosition &) const = default;

  int64_t region = -1;
  bool isAfter = true;
};

std::optional<int64_t> getRegion(Operation *op) {
  auto mark = op->getAttrOfType<IntegerAttr>(kRegionMark);
  return mark ? std::optional(mark.getInt()) : std::nullopt;
}

/// The ops at each position, in order. Stored tensors are the CPU's, at the
/// start.
using Schedule = std::map<SchedulePosition, SmallVector<Operation *>>;

FailureOr<Schedule> findSchedule(Block &body) {
  Schedule schedule;
  DenseMap<Operation *, SchedulePosition> positions;
  for (Operation &op : body) {
    SchedulePosition earliest;
    for (Value operand : op.getOperands())
      earliest = std::max(earliest, positions.lookup(operand.getDefiningOp()));
    std::optional<int64_t> region =
        isStoredOp(&op) ? std::nullopt : getRegion(&op);
    SchedulePosition position{region.value_or(earliest.region),
                              /*isAfter=*/!region};
    bool isReturn = &op == body.getTerminator();
    if (position.region < earliest.region || (position < earliest && !isReturn))
      return emitError(op.getLoc(), "region ")
             << position.region
             << " needs a value that is computed after it; let "
                "armedge-partition set the tags";
    positions[&op] = position;
    SmallVector<Operation *> &ops = schedule[position];
    if (!isReturn)
      ops.push_back(&op);
  }
  return schedule;
}

/// Gives each output a dequantize of its own, so that the region can give each
/// a tensor of its own.
void separateOutputConversions(Operation *terminator) {
  OpBuilder builder(terminator);
  for (OpOperand &output : terminator->getOpOperands())
    if (auto op = output.get().getDefiningOp<DequantizeOp>();
        op && !op->hasOneUse())
      output.set(builder.clone(*op)->getResult(0));
}

/// Replaces the ops of one region by a call at the end of the entry function.
class Outliner {
public:
  Outliner(func::FuncOp entry, ArrayRef<Operation *> ops)
      : entry(entry), ops(ops), members(llvm::from_range, ops) {}

  /// Puts the model's inputs and outputs first among the region's.
  void adoptModelPorts() {
    const Target &target = getTarget(entry);
    auto fits = [&](Value value) { return !findTensorRefusal(value, target); };
    for (Value input : entry.getArguments()) {
      if (fits(input))
        inputs.insert(input);
      for (Operation *user : input.getUsers())
        if (isa<QuantizeOp>(user) && fits(user->getResult(0)))
          inputs.insert(user->getResult(0));
    }

    Operation *terminator = entry.front().getTerminator();
    for (OpOperand &output : terminator->getOpOperands()) {
      auto dequantize = output.get().getDefiningOp<DequantizeOp>();
      Value value = dequantize ? dequantize.getInput() : output.get();
      if (!fits(value) || !(isStored(value) || inputs.contains(value) ||
                            members.contains(value.getDefiningOp())))
        continue;
      OpOperand *use = dequantize ? &dequantize.getInputMutable() : &output;
      outputs.push_back({value, {use}});
      served.insert(use);
    }
  }

  void outline(int64_t number, SymbolTable &symbols) {
    findPorts();
    func::FuncOp function = buildFunction(number);
    symbols.insert(function);
    OpBuilder builder(entry.front().getTerminator());
    auto call = func::CallOp::create(builder, entry.getLoc(), function,
                                     inputs.getArrayRef());
    for (auto [output, result] : llvm::zip_equal(outputs, call.getResults()))
      for (OpOperand *use : output.uses)
        use->set(result);
    for (Operation *op : llvm::reverse(ops))
      op->erase();
    // A dequantize of what the region only passes through has been placed.
    for (Operation *user : llvm::to_vector(call->getUsers()))
      if (isa<DequantizeOp>(user) && served.contains(&user->getOpOperand(0)))
        user->moveBefore(entry.front().getTerminator());
  }

private:
  struct Output {
    Value value;
    SmallVector<OpOperand *> uses;
  };

  void findPorts() {
    for (Operation *op : ops) {
      for (Value operand : op->getOperands())
        if (!isStored(operand) && !members.contains(operand.getDefiningOp()))
          inputs.insert(operand);
      for (Value result : op->getResults()) {
        Output output{result};
        for (OpOperand &use : result.getUses())
          if (!members.contains(use.getOwner()) && !served.contains(&use))
            output.uses.push_back(&use);
        if (!output.uses.empty())
          outputs.push_back(std::move(output));
      }
    }
  }

  func::FuncOp buildFunction(int64_t number) {
    OpBuilder builder(entry.getContext());
    auto function =
        func::FuncOp::create(entry.getLoc(), "npu" + std::to_string(number),
                             builder.getFunctionType({}, {}));
    function->setAttr(kRegionMark, builder.getI64IntegerAttr(number));
    Block *body = function.addEntryBlock();
    builder.setInsertionPointToEnd(body);
    IRMapping mapping;
    for (Value input : inputs)
      mapping.map(input, body->addArgument(input.getType(), input.getLoc()));

    auto copy = [&](Operation *op) {
      builder.clone(*op, mapping)->removeAttr(kRegionMark);
    };
    // Only stored tensors are not yet mapped when they are needed.
    auto provide = [&](Value value) {
      if (!mapping.contains(value))
        copy(value.getDefiningOp());
      return mapping.lookup(value);
    };
    for (Operation *op : ops) {
      llvm::for_each(op->getOperands(), provide);
      copy(op);
    }
    SmallVector<Value> results;
    for (const Output &output : outputs)
      results.push_back(provide(output.value));
    func::ReturnOp::create(builder, entry.front().back().getLoc(), results);
    updateSignature(function);
    return function;
  }

  func::FuncOp entry;
  ArrayRef<Operation *> ops;
  DenseSet<Operation *> members;
  SetVector<Value> inputs;
  SmallVector<Output> outputs;
  DenseSet<OpOperand *> served;
};

struct OutlinePass : ReportingPass<impl::OutlinePassBase<OutlinePass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    func::FuncOp entry = findUndividedEntry(getOperation());
    if (!entry || llvm::none_of(entry.getOps(), [](Operation &op) {
          return op.hasAttr(kRegionMark);
        }))
      return Change::Unchanged;
    eraseDeadOps(entry);
    Block &body = entry.front();
    Operation *terminator = body.getTerminator();
    std::optional<int64_t> returningRegion = getRegion(terminator);
    if (returningRegion)
      separateOutputConversions(terminator);
    FailureOr<Schedule> schedule = findSchedule(body);
    if (failed(schedule))
      return failure();

    // The ops of each position go to the end, which leaves all in order.
    SymbolTable symbols(getOperation());
    for (auto &[position, ops] : *schedule) {
      if (position.isAfter) {
        for (Operation *op : ops)
          op->moveBefore(terminator);
        continue;
      }
      Outliner outliner(entry, ops);
      if (position.region == returningRegion)
        outliner.adoptModelPorts();
      outliner.outline(position.region, symbols);
    }
    for (Operation &op : body)
      op.removeAttr(kRegionMark);
    return Change::Changed;
  }
};

} // namespace

} // namespace mlir::armedge
