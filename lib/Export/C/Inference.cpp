#include "C/Inference.h"
#include "C/CpuCode.h"
#include "armedge/Artifact/Ports.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"

namespace mlir::armedge {

static std::string callRegionInC(size_t region) {
  return llvm::formatv("  status = run_region(commands{0}, sizeof commands{0}, "
                       "weights{0}, sizeof weights{0});\n"
                       "  if (status != 0)\n    return status;\n",
                       getRegionSuffix(region));
}

static NpuTensor describeTensor(Value value, int64_t offset = 0) {
  return {Shape(getShape(value)),
          getByteWidth(getStorageDType(value.getType())), offset};
}

/// How many elements the users of `value` read.
static int64_t countReads(Value value) {
  int64_t reads = 0;
  for (Operation *user : value.getUsers()) {
    bool readsAll =
        user->getNumResults() != 1 ||
        isa<ArgmaxOp, ConcatOp, func::CallOp, NmsOp, PadOp, ReduceOp, SortOp>(
            user);
    reads += countElements(getShape(readsAll ? value : user->getResult(0)));
  }
  return reads;
}

namespace {
/// Walks the program in order. Each region has the start of the arena while it
/// runs, and the CPU's tensors have it at other times.
class InferenceWriter {
public:
  explicit InferenceWriter(const Deployment &deployment)
      : deployment(deployment), entry(deployment.entry),
        calls(entry.getOps<func::CallOp>()) {}

  Expected<CInference> run();

private:
  size_t getRegion(func::CallOp call) const;
  size_t addArgument(BlockArgument argument);
  void addCall(func::CallOp call);
  void addOp(Operation *op);
  bool isWorthStoring(Operation *op);

  const Deployment &deployment;
  func::FuncOp entry;
  SmallVector<func::CallOp> calls;
  CpuCode code;
  RankingWriter rankings{code};
  /// The buffers of the first region's inputs that the caller fills.
  DenseMap<Value, size_t> directInputs;
  /// How many operations an element takes, where that is more than a load.
  DenseMap<Value, int64_t> work;
};
} // namespace

size_t InferenceWriter::getRegion(func::CallOp call) const {
  SmallVector<func::FuncOp> regions = getRegionFunctions(*deployment.module);
  return llvm::find_if(regions,
                       [&](func::FuncOp region) {
                         return region.getName() == call.getCallee();
                       }) -
         regions.begin();
}

/// An input that only the first region reads lies where that expects it.
size_t InferenceWriter::addArgument(BlockArgument argument) {
  Value last = argument;
  while (last.hasOneUse() && onlyRelabels(*last.user_begin()))
    last = last.user_begin()->getResult(0);
  bool isDirect = last.hasOneUse() && *last.user_begin() == calls.front();
  std::optional<int64_t> offset;
  if (isDirect)
    offset = deployment.programs[getRegion(calls.front())]
                 .inputs[last.use_begin()->getOperandNumber()]
                 .offset;
  size_t buffer =
      code.addBuffer(describeTensor(argument).getByteSize(), offset);
  if (isDirect)
    directInputs[last] = buffer;
  code.bind(argument, buffer);
  return buffer;
}

void InferenceWriter::addCall(func::CallOp call) {
  size_t region = getRegion(call);
  const NpuProgram &program = deployment.programs[region];
  auto addPlace = [&](const NpuTensor &place) {
    return code.addBuffer(place.getByteSize(), place.offset);
  };
  // All this is one step, so that no tensor on its way lies in the scratch
  // area.
  code.addBuffer(program.scratchSize, 0);
  std::string step;
  for (auto [operand, place] : llvm::zip(call.getOperands(), program.inputs))
    step += code.write(operand, directInputs.contains(operand)
                                    ? directInputs.at(operand)
                                    : addPlace(place));
  step += callRegionInC(region);
  for (auto [result, place] : llvm::zip(call.getResults(), program.outputs)) {
    code.bind(result, addPlace(place));
    if (call == calls.back())
      continue;
    size_t copy = code.addBuffer(place.getByteSize());
    step += code.write(result, copy);
    code.bind(result, copy);
  }
  code.addStep(step);
}

bool InferenceWriter::isWorthStoring(Operation *op) {
  // Below the first an element is as soon computed again as loaded. The second
  // bounds what a long chain of ops can repeat.
  static constexpr int64_t kSlightWork = 3, kMostWork = 48;
  Value result = op->getResult(0);
  bool computes =
      isa<BinaryOp, ClampOp, GatherOp, TakeOp, UnaryOp, WhereOp, QuantizeOp>(
          op);
  int64_t own = computes;
  for (Value operand : op->getOperands())
    own = computes ? own + work.lookup(operand)
                   : std::max(own, work.lookup(operand));
  bool isRepeated = countReads(result) > countElements(getShape(result));
  if (isa<ArgmaxOp, PutOp, ReduceOp>(op) || own > kMostWork ||
      (isRepeated && own > kSlightWork))
    return true;
  work[result] = own;
  return false;
}

void InferenceWriter::addOp(Operation *op) {
  Value result = op->getResult(0);
  if (auto sort = dyn_cast<SortOp>(op))
    return rankings.write(sort);
  if (auto nms = dyn_cast<NmsOp>(op))
    return rankings.write(nms);
  Value input = op->getOperand(0);
  if (onlyRelabels(op) || isa<ReshapeOp>(op))
    if (std::optional<size_t> buffer = code.findBuffer(input))
      return code.bind(result, *buffer);
  code.define(result,
              isa<quant::StorageCastOp>(op)
                  ? llvm::formatv("  return ({0}){1};\n",
                                  getCType(getStorageDType(result.getType())),
                                  code.read(input, "i", input.getType()))
                        .str()
                  : writeElement(code, op));
  if (isWorthStoring(op))
    code.store(result);
}

static Error refuseInC(Operation *op, const Deployment &deployment) {
  auto reason = op->getAttrOfType<StringAttr>(kCpuMark);
  return makeError(
      "--emit c can sort, gather, suppress and do plain arithmetic beside the "
      "NPU, but layer '{0}' ({1}) stays on the CPU{2}{3}{4}{5}",
      Layer::of(op->getLoc()).getName(), getOperatorName(op),
      reason && !reason.empty() ? ": " : "", reason ? reason.getValue() : "",
      deployment.offerFormats(/*fitsC=*/false), deployment.offerOutputs());
}

Expected<CInference> InferenceWriter::run() {
  // Bounds for GCC's code, when it optimizes for a Cortex-M55.
  static constexpr int64_t kCodePerFunction = 128, kCodePerRegion = 96;
  SmallVector<size_t> arguments, results;
  for (BlockArgument argument : entry.getArguments())
    arguments.push_back(addArgument(argument));
  for (Operation &op : entry.front().without_terminator()) {
    if (auto call = dyn_cast<func::CallOp>(op))
      addCall(call);
    else if (isa<quant::StorageCastOp>(op) || canWriteAsC(&op))
      addOp(&op);
    else if (!isStoredOp(&op))
      return refuseInC(&op, deployment);
  }
  ValueRange returned = entry.front().getTerminator()->getOperands();
  for (Value value : returned) {
    std::optional<size_t> buffer = code.findBuffer(value);
    results.push_back(buffer ? *buffer : code.store(value));
  }

  CInference inference;
  NpuProgram &layout = inference.layout;
  layout.scratchSize = code.finish(results);
  layout.fastScratchSize = deployment.manifest.sumRegions().fastScratchBytes;
  for (auto [value, buffer] : llvm::zip_equal(entry.getArguments(), arguments))
    layout.inputs.push_back(
        describeTensor(value, *code.buffers[buffer].offset));
  for (auto [value, buffer] : llvm::zip_equal(returned, results))
    layout.outputs.push_back(
        describeTensor(value, *code.buffers[buffer].offset));
  inference.steps = code.steps;
  inference.definitions = code.getDefinitions();
  inference.flashBytes = code.tableBytes +
                         kCodePerFunction * code.functionCount +
                         kCodePerRegion * int64_t(calls.size());
  return inference;
}

Expected<CInference> CInference::of(const Deployment &deployment) {
  if (const CpuOp *cause = deployment.manifest.findCauseOfSplit()) {
    if (!deployment.programs.empty())
      return InferenceWriter(deployment).run();
    return makeError("--emit c needs a model with some work for the NPU, but "
                     "layer '{0}' ({1}) stays on the CPU: {2}{3}",
                     cause->layer, cause->op, cause->reason,
                     deployment.offerFormats(/*fitsC=*/false));
  }
  Expected<const NpuProgram &> program = deployment.getSoleProgram("c");
  if (!program)
    return program.takeError();
  return CInference{.layout = {.scratchSize = program->scratchSize,
                               .fastScratchSize = program->fastScratchSize,
                               .inputs = program->inputs,
                               .outputs = program->outputs},
                    .steps = callRegionInC(0)};
}

} // namespace mlir::armedge
