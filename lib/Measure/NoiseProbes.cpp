#include "NoiseProbes.h"
#include "armedge/Analysis/Work.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/BiasCorrection.h"
#include "armedge/Quantization/Weights.h"
#include "armedge/Support/Progress.h"
#include "llvm/Support/Parallel.h"

namespace mlir::armedge {

bool isProbed(Operation *op) {
  return isAnnotated(op) && (getEffectiveRole(op) != QuantRole::Shared ||
                             !isFloatTensor(op->getResult(0).getType()));
}

Expected<NoiseProbes> NoiseProbes::create(func::FuncOp function,
                                          StringRef samplesPath) {
  if (failed(assignWeightTypes(function)))
    return makeError("cannot trace the noise of weights that are not finite");
  Expected<Simulation> simulation = Simulation::open(function, samplesPath);
  if (!simulation)
    return simulation.takeError();
  return NoiseProbes(std::move(*simulation));
}

double NoiseProbes::getWorkPerProbe() const {
  return estimateTotalWork(simulation.getFunction()) / 2;
}

namespace {
/// One probe, and what it has done to the outputs so far.
class ProbeRun {
public:
  ProbeRun(const Simulation &simulation, const Probe &probe,
           std::vector<ErrorMeter> meters)
      : meters(std::move(meters)), simulation(simulation), probe(probe) {}

  /// Finds the ops to rerun, and adds the exact tensors that they read.
  Error prepare(DenseSet<Value> &needed) {
    DenseSet<OpOperand *> rounded(probe.begin(), probe.end());
    DenseSet<Value> changed;
    auto isChanged = [&](OpOperand &use) {
      return rounded.contains(&use) || changed.contains(use.get());
    };
    func::FuncOp function = simulation.getFunction();
    for (Operation &op : function.getOps()) {
      if (!isa<EvaluationInterface>(op) ||
          llvm::none_of(op.getOpOperands(), isChanged))
        continue;
      for (Value operand : op.getOperands())
        if (!changed.contains(operand))
          needed.insert(operand);
      changed.insert(op.getResult(0));
      ops.push_back(&op);
    }
    for (OpOperand &output : Signature(function).getOutputs()) {
      if (isChanged(output)) {
        needed.insert(output.get());
        outputs.push_back(&output);
      }
    }

    for (OpOperand *use : probe) {
      auto op = WeightedOpInterface::ofWeight(*use);
      auto weight = use->get().getDefiningOp<ObserveOp>();
      HostTensor exact = getStoredValues(weight.getInput());
      if (op && exact)
        if (Error error =
                estimateBiasShift(op, exact, roundAsObserved(exact, weight))
                    .moveInto(biasShifts[op]))
          return error;
    }
    return Error::success();
  }

  Error run(const Batches &exact) {
    Replay replay(simulation, probe, &exact);
    for (Operation *op : ops) {
      if (Error error = replay.run(op))
        return error;
      if (auto shifts = biasShifts.find(op); shifts != biasShifts.end())
        shiftChannels(replay.values[op->getResult(0)].front(),
                      cast<WeightedOpInterface>(op).getChannelAxis(),
                      shifts->second);
    }
    for (OpOperand *output : outputs)
      meters[output->getOperandNumber()].add(exact.at(output->get()).front(),
                                             replay.read(*output, 0));
    return Error::success();
  }

  std::vector<ErrorMeter> meters;

private:
  const Simulation &simulation;
  const Probe &probe;
  std::vector<Operation *> ops;
  SmallVector<OpOperand *> outputs;
  DenseMap<Operation *, std::vector<double>> biasShifts;
};
} // namespace

Expected<std::vector<Noise>> NoiseProbes::measure(ArrayRef<Probe> probes,
                                                  size_t sampleLimit) const {
  std::vector<ErrorMeter> meters =
      ErrorMeter::forEach(findOutputMasks(simulation.getFunction()));
  std::vector<ProbeRun> runs;
  DenseSet<Value> needed;
  for (const Probe &probe : probes)
    if (Error error =
            runs.emplace_back(simulation, probe, meters).prepare(needed))
      return error;

  Progress progress("Tracing noise",
                    std::min(simulation.getNumSamples(), sampleLimit) *
                        probes.size());
  if (Error error =
          simulation.record(sampleLimit, needed, [&](const Batches &exact) {
            return runInParallel(runs.size(), [&](size_t index) {
              progress.advance();
              return runs[index].run(exact);
            });
          }))
    return error;

  std::vector<Noise> noises(runs.size());
  for (auto [noise, run] : llvm::zip_equal(noises, runs))
    for (const ErrorMeter &meter : run.meters)
      noise.push_back(meter.getNoiseRatio());
  return noises;
}

} // namespace mlir::armedge
