#include "armedge/Artifact/TestVectors.h"

#include "armedge/Artifact/SeededInputs.h"
#include "armedge/Dialect/Types.h"
#include "armedge/Execution/Simulation.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"

namespace mlir::armedge {

using Spread = SeededInputs::Spread;

/// The kinds of input in the order in which they are taken. Those without a
/// spread are samples.
static std::vector<std::optional<Spread>> listKinds(size_t count) {
  std::vector<std::optional<Spread>> kinds{{}, Spread::Whole,  Spread::Middle,
                                           {}, Spread::Ends,   Spread::Whole,
                                           {}, Spread::Lowest, Spread::Highest};
  while (kinds.size() < count)
    llvm::append_values(kinds, std::nullopt, Spread::Middle, Spread::Whole);
  kinds.resize(count);
  return kinds;
}

/// As many as take a few hundredths of a second. A wrong rounding may show in
/// only one of thousands of values.
static size_t chooseVectorCount(const StoredProgram &program) {
  // Work is counted in elements. Vector units make products cheaper than those.
  constexpr double kWork = 8e6, kWorkPerOp = 1000, kProductsPerElement = 32;
  constexpr double kLeastCount = 3, kMostCount = 48;
  double work = 1;
  for (const StoredProgram::Region &region : program.getRegions())
    region.graph->walk([&](Operation *op) {
      if (op->getNumOperands() == 0 || op->getNumResults() == 0)
        return;
      double depth = 0;
      if (isa<tosa::Conv2DOp, tosa::TransposeConv2DOp>(op))
        depth =
            double(countElements(getShape(op->getOperand(1)).drop_front())) /
            kProductsPerElement;
      else if (isa<tosa::MatMulOp>(op))
        depth = double(getShape(op->getOperand(0)).back());
      work += kWorkPerOp +
              double(countElements(getShape(op->getResult(0)))) * (1 + depth);
    });
  return size_t(std::clamp<double>(kWork / work, kLeastCount, kMostCount));
}

/// The type whose codes `operand` of a region holds, if it is quantized.
static Type findQuantizedType(Value operand) {
  auto cast = operand.getDefiningOp<quant::StorageCastOp>();
  return cast && isQuantizedTensor(cast.getInput().getType())
             ? cast.getInput().getType()
             : Type();
}

/// An input on which TOSA is undefined proves nothing, and is left out. Its
/// error only counts for a region that is left with no input at all.
static void noteObstacle(MutableArrayRef<TestVectors> regions, Error error) {
  std::string problem = toString(std::move(error));
  for (TestVectors &region : regions)
    region.obstacle = problem;
}

static bool hasLoop(const StoredProgram &program) {
  return llvm::any_of(
      program.getRegions(), [](const StoredProgram::Region &region) {
        return region.call &&
               !region.call->getBlock()->getOps<WhileOp>().empty();
      });
}

namespace {
class VectorMaker {
public:
  VectorMaker(StoredProgram &program, MutableArrayRef<TestVectors> regions)
      : program(program), regions(regions),
        state(program.getBoundary().getInitialCodes()) {}

  void make(const Samples *samples);

private:
  bool runModel(Sample codes, const std::string &name, bool mayOverflow);
  void runSample(const Samples &samples, size_t index);
  void runSeededModel(Spread spread, size_t firstBound);
  void reseed(size_t region, size_t base, Spread spread);

  StoredProgram &program;
  MutableArrayRef<TestVectors> regions;
  Sample state;
  SeededInputs seeded;
};
} // namespace

/// Adds a vector to each region, and advances the state. Returns whether all
/// went well.
bool VectorMaker::runModel(Sample codes, const std::string &name,
                           bool mayOverflow) {
  codes.append(state);
  std::vector<StoredProgram::RegionCall> calls;
  Expected<StoredProgram::Tensors> results = program.trace(codes, calls);
  bool isComplete = true;
  for (auto &[region, inputs, outputs, overflow] : calls) {
    if (overflow.empty() || mayOverflow)
      regions[region].vectors.push_back({name, inputs, outputs, overflow});
    else
      isComplete = false;
  }
  if (!results) {
    noteObstacle(regions, results.takeError());
    return false;
  }
  if (isComplete)
    state.assign(results->end() - state.size(), results->end());
  return isComplete;
}

void VectorMaker::runSample(const Samples &samples, size_t index) {
  Expected<Sample> sample = samples.read(index);
  if (!sample)
    return noteObstacle(regions, sample.takeError());
  for (auto [tensor, input] :
       llvm::zip(*sample, program.getBoundary().getInputs()))
    tensor = input.toDevice(tensor);
  runModel(std::move(*sample), "sample " + std::to_string(index),
           /*mayOverflow=*/true);
}

/// Takes ever smaller integers until the model can handle them.
void VectorMaker::runSeededModel(Spread spread, size_t firstBound) {
  const Boundary &boundary = program.getBoundary();
  for (int64_t bound :
       ArrayRef(SeededInputs::kIntegerBounds).drop_front(firstBound)) {
    Sample codes;
    for (const TypedPort &input : boundary.getInputs())
      codes.push_back(seeded.drawInput(input, spread, bound));
    if (runModel(std::move(codes), "a seeded input",
                 /*mayOverflow=*/bound == 0) ||
        !boundary.hasPlainIntegers())
      return;
  }
}

/// Plain integers keep the values that the model gave them.
void VectorMaker::reseed(size_t number, size_t base, Spread spread) {
  const StoredProgram::Region &region = program.getRegions()[number];
  TestVector vector = regions[number].vectors[base];
  vector.name = "seeded codes";
  for (auto [input, operand] :
       llvm::zip(vector.inputs, region.call->getOperands()))
    if (Type type = findQuantizedType(operand))
      input = seeded.drawCodes(type, spread);
  if (Error error = region.runner->run(vector.inputs).moveInto(vector.outputs))
    return noteObstacle(regions, std::move(error));
  regions[number].vectors.push_back(std::move(vector));
}

void VectorMaker::make(const Samples *samples) {
  // Narrow integers may be codes, and wide ones may index a short table. Any
  // may count the turns of a loop on the CPU.
  auto firstBounds = hasLoop(program) ? SmallVector<size_t>{2}
                                      : SmallVector<size_t>{0, 1, 0, 2};
  auto plan = listKinds(chooseVectorCount(program));
  auto takesCodes = [](const StoredProgram::Region &region) {
    return region.call &&
           llvm::any_of(region.call->getOperands(), findQuantizedType);
  };
  size_t sampleSlots = llvm::count(plan, std::nullopt);
  size_t sampleRuns = samples ? std::min(sampleSlots, samples->size()) : 0;
  if (samples)
    for (size_t index :
         chooseSamples(samples->size(), sampleRuns, !state.empty()))
      runSample(*samples, index);
  // Only a run of the whole model varies what is not quantized.
  size_t seededRuns = samples ? 0 : sampleSlots;
  if (!llvm::all_of(program.getRegions(), takesCodes))
    seededRuns = plan.size() - sampleRuns;
  else if (llvm::any_of(
               program.getBoundary().getInputs(),
               [](const TypedPort &input) { return !holdsReals(input.type); }))
    seededRuns = sampleSlots;
  for (size_t run = 0; run < seededRuns; ++run)
    runSeededModel(run % 2 ? Spread::Whole : Spread::Middle,
                   firstBounds[run % firstBounds.size()]);

  for (auto [number, region] : llvm::enumerate(regions)) {
    size_t bases = region.vectors.size();
    for (auto [turn, spread] : llvm::enumerate(plan))
      if (spread && bases > 0 && takesCodes(program.getRegions()[number]))
        reseed(number, turn % bases, *spread);
  }
}

std::vector<TestVectors> makeTestVectors(const CompiledModel &model,
                                         StringRef samplesPath) {
  std::vector<TestVectors> regions(model.manifest.regions.size());
  std::unique_ptr<Samples> samples;
  std::unique_ptr<StoredProgram> program;
  Error error =
      StoredProgram::load(model, CompiledModel::kProgramFile).moveInto(program);
  if (!error && !samplesPath.empty())
    error = Samples::open(samplesPath, program->getInputs()).moveInto(samples);
  if (error)
    noteObstacle(regions, std::move(error));
  else
    VectorMaker(*program, regions).make(samples.get());
  return regions;
}

} // namespace mlir::armedge
