#include "Ranges/RecurrentSteps.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/BiasCorrection.h"
#include "armedge/Quantization/Passes.h"
#include "armedge/Quantization/Weights.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_CORRECTBIASPASS
#include "armedge/Quantization/Passes.h.inc"

using BiasShifts = DenseMap<Operation *, std::vector<double>>;

/// Exchanges the weights that GPTQ has rounded with their exact values.
static void swapExactWeights(func::FuncOp function) {
  for (ObserveOp weight : function.getOps<ObserveOp>()) {
    if (ElementsAttr other = getExactMark(weight)) {
      auto parameter = weight.getInput().getDefiningOp<ParameterOp>();
      weight->setDiscardableAttr(kExactMark, parameter.getValue());
      parameter.setValueAttr(other);
    }
  }
}

/// Measures each op in turn, so that it sees the corrections before it.
static Error measureShifts(const Simulation &simulation, size_t batchSize,
                           ArrayRef<WeightedOpInterface> ops,
                           BiasShifts &shifts) {
  // The float model streams by, and so needs no batch of its own.
  func::FuncOp function = simulation.getFunction();
  ChannelMeans exact;
  for (WeightedOpInterface op : ops)
    exact.watch(op.getResult(), op.getChannelAxis());
  swapExactWeights(function);
  Error error = simulation.stream("Measuring layers", batchSize,
                                  std::bind_front(&ChannelMeans::see, &exact));
  swapExactWeights(function);
  if (error)
    return error;

  Expected<Replay> quantized = replayQuantized(simulation, batchSize);
  if (!quantized)
    return quantized.takeError();
  for (WeightedOpInterface op : ops) {
    if (Error error = quantized->runThrough(op))
      return error;
    shifts[op] =
        measureBiasShift(op, exact.get(op.getResult(), op.getChannelAxis()),
                         quantized->values[op.getResult()]);
  }
  return Error::success();
}

/// Takes the best figures to be had: those that rounding has left, or those of
/// a replay if the model is small, or else an estimate from the mean inputs.
static Expected<BiasShifts> findShifts(func::FuncOp function,
                                       ArrayRef<WeightedOpInterface> ops,
                                       StringRef samplesPath) {
  BiasShifts shifts;
  for (WeightedOpInterface op : ops)
    if (auto left =
            getChannelMark(op, kBiasShiftMark, op.getNumOutputChannels());
        !left.empty())
      shifts[op] = left;
  if (shifts.empty() && !samplesPath.empty()) {
    Expected<Simulation> simulation = Simulation::open(function, samplesPath);
    if (!simulation)
      return simulation.takeError();
    if (size_t batchSize = chooseBatchSize(*simulation, /*budgets=*/1))
      if (Error error = measureShifts(*simulation, batchSize, ops, shifts))
        return error;
  }
  for (WeightedOpInterface op : ops) {
    auto weight = op.getWeight().getDefiningOp<ObserveOp>();
    if (shifts.contains(op))
      continue;
    if (!weight.getQuantizedType())
      return makeError("the weight '{0}' is not rounded; run "
                       "armedge-round-weights first",
                       weight.getName());
    HostTensor rounded =
        roundAsObserved(getStoredValues(weight.getInput()), weight);
    if (Error error = estimateBiasShift(op, getExactValues(weight), rounded)
                          .moveInto(shifts[op]))
      return error;
  }
  return shifts;
}

/// The steps of a recurrent layer keep one bias, which is then stored once.
static void averageOverSteps(ArrayRef<WeightedOpInterface> ops,
                             BiasShifts &shifts) {
  llvm::MapVector<Value, SmallVector<Operation *>> byWeight;
  for (WeightedOpInterface op : ops)
    if (!getRecurrentLayer(op).empty())
      byWeight[op.getWeight()].push_back(op);
  for (const auto &[weight, steps] : byWeight) {
    std::vector<double> mean(shifts[steps.front()].size());
    for (Operation *step : steps)
      for (auto [sum, shift] : llvm::zip_equal(mean, shifts[step]))
        sum += shift / double(steps.size());
    for (Operation *step : steps)
      shifts[step] = mean;
  }
}

namespace {
struct CorrectBiasPass
    : ReportingPass<impl::CorrectBiasPassBase<CorrectBiasPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    func::FuncOp function = getFunctionToQuantize(getOperation());
    SmallVector<WeightedOpInterface> ops;
    if (function)
      ops = getUncorrectedOps(function);
    if (ops.empty())
      return Change::Unchanged;
    Expected<BiasShifts> shifts = findShifts(function, ops, samples);
    if (!shifts)
      return emitError(UnknownLoc::get(&getContext()),
                       toString(shifts.takeError()));
    averageOverSteps(ops, *shifts);
    for (WeightedOpInterface op : ops)
      shiftBias(op, shifts->at(op));
    removeRoundingMarks(function);
    return Change::Changed;
  }
};
} // namespace

} // namespace mlir::armedge
