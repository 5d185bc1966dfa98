#include "Calibration/SampleStream.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Evaluator.h"
#include "armedge/Support/Progress.h"
#include "llvm/Support/Parallel.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::armedge {

Expected<std::unique_ptr<Samples>> openSamples(func::FuncOp function,
                                               StringRef path) {
  std::vector<InputSignature> inputs;
  for (BlockArgument input :
       function.getArguments().drop_back(getNumStateTensors(function))) {
    std::string name = getInputName(function, input.getArgNumber());
    if (!hasStaticShape(input))
      return makeError("input '{0}' has a dynamic shape; pin it before "
                       "calibrating",
                       name);
    inputs.push_back(
        {name, Shape(getShape(input)), getRealDType(input.getType())});
  }
  return Samples::open(path, inputs);
}

Expected<Sample> loadInitialState(func::FuncOp function) {
  Sample state;
  for (BlockArgument argument :
       function.getArguments().take_back(getNumStateTensors(function))) {
    unsigned index = argument.getArgNumber();
    HostTensor initial =
        loadTensor(function.getArgAttrOfType<ElementsAttr>(index, kStateMark));
    if (!initial)
      return makeError("state '{0}' has no initial value",
                       getInputName(function, index));
    state.push_back(initial.reshaped(getShape(argument))
                        .cast(getRealDType(argument.getType())));
  }
  return state;
}

namespace {
/// What one sample leaves to be done in order.
struct SampleRun {
  std::vector<OrderedStep> steps;
  std::string error;
};
} // namespace

/// How many samples to run at once, so that many cores do not need much memory.
static size_t chooseConcurrency(func::FuncOp function) {
  static constexpr int64_t kMaxElements = 1 << 22;
  int64_t largest = 1;
  for (Operation &op : function.getOps())
    for (Value result : op.getResults())
      if (hasStaticShape(result) && !isa<ParameterOp, ObserveOp>(op))
        largest = std::max(largest, countElements(getShape(result)));
  return std::min<size_t>(std::max<int64_t>(kMaxElements / largest, 2),
                          llvm::parallel::getThreadCount());
}

Error streamSamples(func::FuncOp function, const Samples &samples,
                    StringRef label, TensorVisitor visit, size_t limit) {
  // The evaluator's hook does not say which sample a tensor belongs to.
  static thread_local SampleRun *currentRun = nullptr;
  auto onResult = [&](Value value, const HostTensor &tensor) {
    if (OrderedStep step = visit(value, tensor))
      currentRun->steps.push_back(std::move(step));
  };
  std::unique_ptr<Evaluator> evaluator;
  if (Error error =
          Evaluator::create(function.getBody(), {onResult}).moveInto(evaluator))
    return error;
  Sample state;
  if (Error error = loadInitialState(function).moveInto(state))
    return error;

  size_t count = std::min(samples.size(), limit);
  bool hasState = !state.empty();
  auto runSample = [&](size_t position) -> Error {
    Expected<Sample> inputs =
        samples.read(hasState ? position : position * samples.size() / count);
    if (!inputs)
      return inputs.takeError();
    inputs->append(state);
    Expected<Evaluator::Tensors> outputs = evaluator->run(*inputs);
    if (outputs && hasState)
      state.assign(outputs->end() - state.size(), outputs->end());
    return outputs.takeError();
  };

  static constexpr size_t kSamplesPerThread = 4;
  size_t concurrency = chooseConcurrency(function);
  size_t waveSize = hasState ? 1 : kSamplesPerThread * concurrency;
  Progress progress(label.str(), count);
  for (size_t first = 0; first < count; first += waveSize) {
    std::vector<SampleRun> wave(std::min(waveSize, count - first));
    std::atomic<size_t> next = 0;
    auto run = [&](size_t) {
      for (size_t index = next++; index < wave.size(); index = next++) {
        llvm::SaveAndRestore restore(currentRun, &wave[index]);
        wave[index].error = toString(runSample(first + index));
        progress.advance();
      }
    };
    // A lone sample leaves the threads to its kernels.
    if (wave.size() == 1)
      run(0);
    else
      llvm::parallelFor(0, concurrency, run);
    for (SampleRun &done : wave) {
      if (!done.error.empty())
        return llvm::createStringError(done.error);
      for (OrderedStep &step : done.steps)
        step();
    }
  }
  return Error::success();
}

} // namespace mlir::armedge
