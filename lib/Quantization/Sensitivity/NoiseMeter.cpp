#include "Sensitivity/NoiseMeter.h"
#include "Calibration/Histogram.h"
#include "Calibration/SampleStream.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Evaluator.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Weights.h"
#include "armedge/Support/Progress.h"
#include "llvm/Support/Parallel.h"

namespace mlir::armedge {

Expected<NoiseMeter> NoiseMeter::create(func::FuncOp function,
                                        StringRef samplesPath) {
  NoiseMeter meter;
  meter.function = function;
  meter.numOutputs = function.getNumResults() - getNumStateTensors(function);
  if (Error error = openSamples(function, samplesPath).moveInto(meter.samples))
    return error;
  if (Error error = loadInitialState(function).moveInto(meter.state))
    return error;
  for (Operation &op : function.getOps()) {
    for (Value operand : op.getOperands())
      meter.lastUsers[operand] = &op;
    // On average, a probe reruns half of the model.
    meter.workPerProbe += estimateWork(&op) / 2;
  }
  return meter;
}

/// The exact tensors that `addErrors` will read in full for `probe`.
static void findNeeded(func::FuncOp function, const Probe &probe,
                       DenseSet<Value> &needed) {
  DenseSet<OpOperand *> rounded(probe.begin(), probe.end());
  DenseSet<Value> changed;
  for (Operation &op : function.getOps()) {
    if (llvm::none_of(op.getOpOperands(), [&](OpOperand &use) {
          return rounded.contains(&use) || changed.contains(use.get());
        }))
      continue;
    for (OpOperand &use : op.getOpOperands()) {
      if (!changed.contains(use.get()))
        needed.insert(use.get());
      if (rounded.contains(&use) &&
          getOperandRole(use) == OperandRole::Weight &&
          !isa<ConvOp, LinearOp>(op))
        needed.insert_range(op.getResults());
    }
    if (isa<EvaluationInterface>(op))
      changed.insert(op.getResult(0));
  }
}

/// All that `removeMeanError` needs of the result of a layer.
static HostTensor getChannelMeans(Operation *op, const HostTensor &tensor) {
  int64_t axis = getChannelAxis(op);
  Shape shape(tensor.getRank(), 1);
  shape[axis] = tensor.getDim(axis);
  return HostTensor::copyOf<double>(shape, averageChannels(tensor, axis))
      .cast(DType::F32);
}

Expected<NoiseMeter::Tensors>
NoiseMeter::runExactly(size_t sample, const DenseSet<Value> &needed) const {
  Expected<Sample> inputs = samples->read(sample);
  if (!inputs)
    return inputs.takeError();
  inputs->append(state);
  Region &body = func::FuncOp(function).getBody();
  Tensors tensors;
  for (auto [argument, input] : llvm::zip_equal(body.getArguments(), *inputs))
    tensors[argument] = input;
  auto evaluator =
      Evaluator::create(body, {[&](Value value, const HostTensor &tensor) {
                          Operation *op = value.getDefiningOp();
                          if (needed.contains(value))
                            tensors[value] = tensor;
                          else if (isa<ConvOp, LinearOp>(op))
                            tensors[value] = getChannelMeans(op, tensor);
                        }});
  if (!evaluator)
    return evaluator.takeError();
  if (Error error = (*evaluator)->run(*inputs).takeError())
    return error;
  for (ParameterOp parameter : body.getOps<ParameterOp>())
    tensors[parameter] = getStoredTensor(parameter);
  for (LiteralOp literal : body.getOps<LiteralOp>())
    tensors[literal] = getStoredTensor(literal);
  return tensors;
}

/// Does for a rounded weight what bias correction will.
static void removeMeanError(HostTensor &result, const HostTensor &exact,
                            int64_t axis) {
  static constexpr int64_t kLeastPositions = 8;
  int64_t channels = exact.getDim(axis);
  if (result.getNumElements() < kLeastPositions * channels)
    return;
  std::vector<double> shifts = averageChannels(exact, axis);
  std::ranges::transform(shifts, averageChannels(result, axis), shifts.begin(),
                         std::minus());
  shiftChannels(result, axis, shifts);
}

/// Without `actual`, the power of `exact`. Masks count for neither.
static double sumSquares(const HostTensor &exact,
                         const HostTensor &actual = {}) {
  HostTensor wanted = exact.cast(DType::F32);
  HostTensor got = actual ? actual.cast(DType::F32) : HostTensor();
  double sum = 0;
  for (auto [index, value] : llvm::enumerate(wanted.values<float>())) {
    double error = value - (got ? got.values<float>()[index] : 0);
    if (std::abs(value) < kMaskMagnitude && std::isfinite(error))
      sum += error * error;
  }
  return sum;
}

Error NoiseMeter::addErrors(const Probe &probe, const Tensors &exact,
                            Noise &errors) const {
  DenseSet<OpOperand *> rounded(probe.begin(), probe.end());
  Tensors changed;
  for (Operation &op : func::FuncOp(function).getOps()) {
    if (llvm::none_of(op.getOpOperands(), [&](OpOperand &use) {
          return rounded.contains(&use) || changed.contains(use.get());
        }))
      continue;
    SmallVector<HostTensor> operands;
    bool roundsWeight = false;
    for (OpOperand &use : op.getOpOperands()) {
      operands.push_back(changed.lookup_or(use.get(), exact.lookup(use.get())));
      if (rounded.contains(&use)) {
        operands.back() = roundAsObserved(operands.back(),
                                          use.get().getDefiningOp<ObserveOp>());
        roundsWeight |= getOperandRole(use) == OperandRole::Weight;
      }
    }
    for (Value operand : op.getOperands())
      if (lastUsers.lookup(operand) == &op)
        changed.erase(operand);

    if (isa<func::ReturnOp>(op)) {
      for (auto [error, value, actual] :
           llvm::zip(errors, op.getOperands(), operands))
        error += sumSquares(exact.lookup(value), actual);
    } else if (isa<EvaluationInterface>(op)) {
      Expected<HostTensor> result = evaluateOp(&op, operands);
      if (!result)
        return result.takeError();
      if (auto shifts = biasShifts.find(&op);
          roundsWeight && shifts != biasShifts.end())
        shiftChannels(*result, getChannelAxis(&op), shifts->second);
      else if (roundsWeight)
        removeMeanError(*result, exact.lookup(op.getResult(0)),
                        getChannelAxis(&op));
      changed[op.getResult(0)] = std::move(*result);
    }
  }
  return Error::success();
}

Error NoiseMeter::averageInputs(const Probe &weights, size_t sampleLimit) {
  DenseSet<Value> needed;
  for (OpOperand *weight : weights) {
    Value input = weight->getOwner()->getOperand(0);
    needed.insert(input);
    meanInputs[input] = HostTensor::filled(DType::F32, getShape(input), 0);
  }
  size_t count = std::min(samples->size(), sampleLimit);
  for (size_t position = 0; position < count; ++position) {
    Expected<Tensors> exact =
        runExactly(position * samples->size() / count, needed);
    if (!exact)
      return exact.takeError();
    for (auto &[input, mean] : meanInputs)
      for (auto [sum, value] : llvm::zip_equal(
               mean.mutableValues<float>(), exact->at(input).values<float>()))
        sum += value / float(count);
  }
  return Error::success();
}

Error NoiseMeter::learnMeanErrors(ArrayRef<Probe> probes, size_t sampleLimit) {
  Probe weights;
  for (const Probe &probe : probes)
    weights.append(probe);
  if (meanInputs.empty())
    if (Error error = averageInputs(weights, sampleLimit))
      return error;
  // A layer is linear, so its mean error is that on its mean input.
  for (OpOperand *weight : weights) {
    Operation *layer = weight->getOwner();
    auto observer = weight->get().getDefiningOp<ObserveOp>();
    HostTensor exact = getStoredValues(observer.getInput());
    SmallVector<HostTensor> operands{
        meanInputs.at(layer->getOperand(0)),
        subtract(exact, roundAsObserved(exact, observer))};
    if (Value bias = getBias(*weight))
      operands.push_back(HostTensor::filled(DType::F32, getShape(bias), 0));
    Expected<HostTensor> errors = evaluateOp(layer, operands);
    if (!errors)
      return errors.takeError();
    biasShifts[layer] = averageChannels(*errors, getChannelAxis(layer));
  }
  return Error::success();
}

Expected<std::vector<Noise>> NoiseMeter::measure(ArrayRef<Probe> probes,
                                                 size_t sampleLimit) const {
  size_t count = std::min(samples->size(), sampleLimit);
  std::vector<Noise> noises(probes.size(), Noise(numOutputs));
  Noise signals(numOutputs);
  Operation &last = func::FuncOp(function).front().back();
  DenseSet<Value> needed(last.operand_begin(), last.operand_end());
  for (const Probe &probe : probes)
    findNeeded(function, probe, needed);
  Progress progress("Tracing noise", count * probes.size());
  for (size_t position = 0; position < count; ++position) {
    Expected<Tensors> exact =
        runExactly(position * samples->size() / count, needed);
    if (!exact)
      return exact.takeError();
    for (auto [signal, output] : llvm::zip(signals, last.getOperands()))
      signal += sumSquares(exact->lookup(output));

    std::vector<std::string> problems(probes.size());
    llvm::parallelFor(0, probes.size(), [&](size_t index) {
      problems[index] =
          toString(addErrors(probes[index], *exact, noises[index]));
      progress.advance();
    });
    for (const std::string &problem : problems)
      if (!problem.empty())
        return llvm::createStringError(problem);
  }
  for (Noise &noise : noises)
    for (auto [error, signal] : llvm::zip_equal(noise, signals))
      error = signal > 0 ? error / signal : 0;
  return noises;
}

} // namespace mlir::armedge
