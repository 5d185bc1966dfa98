#include "armedge/Execution/Simulation.h"
#include "armedge/Dialect/InputNormalization.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Evaluator.h"
#include "armedge/Support/Progress.h"
#include "llvm/Support/Parallel.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::armedge {

std::vector<size_t> chooseSamples(size_t total, size_t limit, bool isStream) {
  std::vector<size_t> indices(std::min(total, limit));
  for (auto [position, index] : llvm::enumerate(indices))
    index = isStream ? position : position * total / indices.size();
  return indices;
}

Error forEachSample(
    const Samples &samples, ArrayRef<size_t> indices, Sample state,
    size_t threads,
    function_ref<Expected<OrderedStep>(size_t, Sample, Sample &)> run) {
  static constexpr size_t kSamplesPerThread = 4;
  size_t waveSize =
      state.empty() && threads > 1 ? kSamplesPerThread * threads : 1;
  const Sample initial = state;
  for (size_t first = 0; first < indices.size(); first += waveSize) {
    if (samples.startsStream(indices[first]))
      state = initial;
    ArrayRef<size_t> wave = indices.drop_front(first).take_front(waveSize);
    std::vector<OrderedStep> steps(wave.size());
    std::atomic<size_t> next = 0;
    auto work = [&](size_t) {
      for (size_t slot = next++; slot < wave.size(); slot = next++) {
        Sample inputs;
        Error error = samples.read(wave[slot]).moveInto(inputs);
        if (!error)
          error = run(wave[slot], inputs, state).moveInto(steps[slot]);
        // The first error in the order of the samples is the one to tell.
        if (error)
          steps[slot] = [text = toString(std::move(error))] {
            return llvm::createStringError(text);
          };
      }
    };
    // Outside a parallel loop, the kernels of a lone sample get all cores.
    if (wave.size() == 1)
      work(0);
    else
      llvm::parallelFor(0, threads, work);
    for (OrderedStep &step : steps)
      if (Error error = step ? step() : Error::success())
        return error;
  }
  return Error::success();
}

Error runInParallel(size_t count, function_ref<Error(size_t)> run) {
  // Outside a parallel loop, the kernels of a lone task get all cores.
  if (count == 1)
    return run(0);
  std::vector<std::string> problems(count);
  llvm::parallelFor(
      0, count, [&](size_t index) { problems[index] = toString(run(index)); });
  for (const std::string &problem : problems)
    if (!problem.empty())
      return llvm::createStringError(problem);
  return Error::success();
}

HostTensor roundAsObserved(const HostTensor &values, ObserveOp observer) {
  Type type = *observer.getQuantizedType();
  return dequantizeTensor(quantizeTensor(values, type), type);
}

Expected<std::unique_ptr<Samples>> openSamples(func::FuncOp function,
                                               StringRef path) {
  Signature signature(function);
  std::vector<InputSignature> inputs;
  for (BlockArgument input : signature.getInputs()) {
    std::string name = signature.getName(input);
    if (!hasStaticShape(input))
      return makeError("input '{0}' has a dynamic shape; pin it before "
                       "calibrating",
                       name);
    inputs.push_back(
        {name, Shape(getShape(input)), getRealDType(input.getType())});
  }
  return Samples::open(path, inputs);
}

Expected<Simulation> Simulation::open(func::FuncOp function,
                                      StringRef samplesPath) {
  Signature signature(function);
  Simulation simulation;
  simulation.function = function;
  if (Error error =
          openSamples(function, samplesPath).moveInto(simulation.samples))
    return error;
  auto fitted = function->getParentOp()->getAttrOfType<DenseI64ArrayAttr>(
      kFittedSamplesMark);
  for (size_t index = 0; index < simulation.samples->size(); ++index)
    if (!fitted || llvm::binary_search(fitted.asArrayRef(), int64_t(index)))
      simulation.shown.push_back(index);
  if (simulation.shown.empty())
    return makeError("'{0}' names none of the samples; remove it",
                     kFittedSamplesMark);
  for (BlockArgument state : signature.getOldState()) {
    HostTensor initial = loadTensor(signature.getInitialValue(state));
    if (!initial)
      return makeError("state '{0}' has no initial value",
                       signature.getName(state));
    simulation.initialState.push_back(
        initial.reshaped(getShape(state)).cast(getRealDType(state.getType())));
  }
  for (Operation &op : function.getOps())
    for (Value operand : op.getOperands())
      simulation.lastReaders[operand] = &op;
  return simulation;
}

std::vector<size_t> Simulation::choose(size_t limit, size_t runLength) const {
  if (limit >= shown.size())
    return shown;
  std::vector<size_t> chosen;
  for (size_t first :
       chooseSamples(shown.size(), limit / runLength, /*isStream=*/false))
    llvm::append_range(chosen, ArrayRef(shown).slice(first, runLength));
  return chosen;
}

Error Simulation::run(ArrayRef<size_t> chosen, size_t threads, Tap tap,
                      function_ref<Error(size_t)> afterSample) const {
  // The evaluator's hook does not say which sample a tensor belongs to.
  static thread_local std::vector<OrderedStep> *stepsOfSample = nullptr;
  auto onResult = [&](Value value, const HostTensor &tensor) {
    if (OrderedStep step = stepsOfSample ? tap(value, tensor) : nullptr)
      stepsOfSample->push_back(std::move(step));
  };
  Region &body = getFunction().getBody();
  std::unique_ptr<Evaluator> evaluator;
  if (Error error = Evaluator::create(body, {onResult}).moveInto(evaluator))
    return error;

  std::vector<size_t> indices = chosen;
  if (!initialState.empty() && !chosen.empty())
    indices = chooseSamples(samples->size(), chosen.back() + 1, true);
  // The steps in between only pass their state on.
  std::unique_ptr<Evaluator> ofState;
  if (indices.size() > chosen.size())
    if (Error error = Evaluator::createForLast(body, initialState.size())
                          .moveInto(ofState))
      return error;
  return forEachSample(
      *samples, indices, initialState, threads,
      [&](size_t index, Sample inputs, Sample &state) -> Expected<OrderedStep> {
        bool isChosen = llvm::binary_search(chosen, index);
        std::vector<OrderedStep> steps;
        llvm::SaveAndRestore restore(stepsOfSample,
                                     isChosen ? &steps : nullptr);
        normalizeInputs(function, inputs);
        inputs.append(state);
        for (auto [argument, input] : llvm::zip(body.getArguments(), inputs)) {
          // A module may come with a boundary that is quantized already.
          if (isQuantizedTensor(argument.getType()) &&
              isFloat(input.getDType()))
            input = quantizeTensor(input, argument.getType());
          onResult(argument, input);
        }
        Expected<Evaluator::Tensors> results =
            (isChosen ? evaluator : ofState)->run(inputs);
        if (!results)
          return results.takeError();
        llvm::copy(ArrayRef(*results).take_back(state.size()), state.begin());
        return [=, steps = std::move(steps)]() mutable -> Error {
          for (OrderedStep &step : steps)
            if (Error error = step())
              return error;
          return isChosen ? afterSample(index) : Error::success();
        };
      });
}

/// Many cores must not need much more memory than two.
static size_t chooseThreads(func::FuncOp function) {
  static constexpr int64_t kMaxElements = 1 << 22;
  int64_t largest = 1;
  for (Operation &op : function.getOps())
    for (Value result : op.getResults())
      if (hasStaticShape(result) && !isa<ParameterOp, ObserveOp>(op))
        largest = std::max(largest, countElements(getShape(result)));
  return std::min<size_t>(std::max<int64_t>(kMaxElements / largest, 2),
                          llvm::parallel::getThreadCount());
}

Error Simulation::stream(StringRef label, size_t limit, Tap tap) const {
  Progress progress(label.str(), std::min(shown.size(), limit));
  return run(choose(limit), chooseThreads(function), tap, [&](size_t) {
    progress.advance();
    return Error::success();
  });
}

Error Simulation::record(size_t limit, const DenseSet<Value> &wanted,
                         function_ref<Error(const Batches &, bool)> use) const {
  static constexpr size_t kRuns = 4;
  Batches tensors;
  auto keep = [&](Value value, const HostTensor &tensor) {
    if (wanted.contains(value))
      tensors[value] = {tensor};
    return OrderedStep();
  };
  size_t runLength = initialState.empty() ? 1 : std::max(limit / kRuns, 1UL);
  size_t next = 0;
  return run(choose(limit, runLength), 1, keep, [&](size_t index) {
    bool follows = std::exchange(next, index + 1) == index &&
                   !samples->startsStream(index);
    return use(std::exchange(tensors, Batches()), follows);
  });
}

Expected<Batches> Simulation::readInputs(size_t limit) const {
  Batches batches;
  for (size_t index : choose(limit)) {
    Expected<Sample> inputs = samples->read(index);
    if (!inputs)
      return inputs.takeError();
    normalizeInputs(function, *inputs);
    for (auto [argument, input] :
         llvm::zip_equal(getFunction().getArguments(), *inputs))
      batches[argument].push_back(input);
  }
  return batches;
}

Replay::Replay(const Simulation &simulation, ArrayRef<OpOperand *> rounded,
               const Batches *known)
    : simulation(simulation), rounded(rounded.begin(), rounded.end()),
      known(known) {}

const Batch *Replay::find(Value value) const {
  for (const Batches *batches : {&values, known})
    if (batches && batches->contains(value))
      return &batches->at(value);
  return nullptr;
}

HostTensor Replay::read(OpOperand &use, size_t sample) const {
  const Batch *batch = find(use.get());
  HostTensor tensor =
      batch ? (*batch)[sample % batch->size()] : getStoredTensor(use.get());
  if (!rounded.contains(&use))
    return tensor;
  auto owner = dyn_cast<ObserveOp>(use.getOwner());
  return roundAsObserved(tensor,
                         owner ? owner : use.get().getDefiningOp<ObserveOp>());
}

Error Replay::run(Operation *op) {
  size_t size = 1;
  SmallVector<Value> spent;
  for (Value operand : op->getOperands()) {
    if (const Batch *batch = find(operand))
      size = std::max(size, batch->size());
    if (values.contains(operand) &&
        simulation.lastReaders.lookup(operand) == op)
      spent.push_back(operand);
  }
  Batch results(size);
  auto runSample = [&](size_t sample) {
    SmallVector<HostTensor> operands;
    for (OpOperand &use : op->getOpOperands())
      operands.push_back(read(use, sample));
    for (Value operand : spent)
      if (Batch &batch = values.find(operand)->second; batch.size() == size)
        batch[sample] = {};
    return evaluateOp(op, operands).moveInto(results[sample]);
  };
  if (Error error = runInParallel(size, runSample))
    return error;
  for (Value operand : spent)
    values.erase(operand);
  values[op->getResult(0)] = std::move(results);
  return Error::success();
}

Error Replay::runThrough(Operation *last) {
  while (lastRun != last) {
    lastRun = lastRun ? lastRun->getNextNode() : &last->getBlock()->front();
    if (Error error = run(lastRun))
      return error;
  }
  return Error::success();
}

} // namespace mlir::armedge
