#include "NoiseProbes.h"
#include "armedge/Analysis/Work.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Measure/PartMeter.h"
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
                                          StringRef samplesPath,
                                          ArrayRef<OutputPart> parts) {
  if (failed(assignWeightTypes(function)))
    return makeError("cannot trace the noise of weights that are not finite");
  Expected<Simulation> simulation = Simulation::open(function, samplesPath);
  if (!simulation)
    return simulation.takeError();
  return NoiseProbes(std::move(*simulation), parts);
}

double NoiseProbes::getWorkPerProbe() const {
  return estimateTotalWork(simulation.getFunction()) / 2;
}

namespace {
/// One probe, and what it has done to the outputs so far.
class ProbeRun {
public:
  ProbeRun(const Simulation &simulation, Probe probe,
           ArrayRef<OutputPart> parts, Substitutes substitutes = {})
      : simulation(simulation), probe(std::move(probe)),
        substitutes(std::move(substitutes)), parts(parts),
        signature(simulation.getFunction()) {
    for (const OutputPart &part : parts)
      meters.emplace_back(part, /*isProbe=*/true);
  }

  /// Finds the ops to rerun, and adds the exact tensors that they read.
  Error prepare(DenseSet<Value> &needed) {
    DenseSet<OpOperand *> rounded(probe.begin(), probe.end());
    DenseSet<Value> changed;
    auto isChanged = [&](OpOperand &use) {
      return rounded.contains(&use) || changed.contains(use.get());
    };
    // What changes new state changes the old state of the next step.
    for (size_t known = SIZE_MAX; known != carried.size();) {
      known = carried.size();
      ops.clear();
      for (Operation &op : simulation.getFunction().getOps()) {
        if (isa<EvaluationInterface>(op) &&
            llvm::any_of(op.getOpOperands(), isChanged)) {
          changed.insert(op.getResult(0));
          ops.push_back(&op);
        }
      }
      for (OpOperand &next : signature.getNewState())
        if (isChanged(next) &&
            changed.insert(signature.getOldState(next)).second)
          carried.push_back(&next);
    }
    for (Operation *op : ops)
      for (Value operand : op->getOperands())
        if (!changed.contains(operand))
          needed.insert(operand);
    for (OpOperand *next : carried)
      needed.insert_range(
          std::array<Value, 2>{next->get(), signature.getOldState(*next)});
    for (OpOperand &output : signature.getOutputs())
      if (isChanged(output) && outputs.insert(&output).second)
        needed.insert(output.get());
    return findBiasShifts();
  }

  Error run(const Batches &exact, bool follows) {
    Replay replay(simulation, substitutes.empty() ? probe : Probe(), &exact);
    if (follows)
      replay.values = std::move(state);
    for (const auto &[weight, values] : substitutes)
      replay.values[weight] = {values};
    for (Operation *op : ops) {
      if (Error error = replay.run(op))
        return error;
      if (auto shifts = biasShifts.find(op); shifts != biasShifts.end())
        shiftChannels(replay.values[op->getResult(0)].front(),
                      cast<WeightedOpInterface>(op).getChannelAxis(),
                      shifts->second);
    }
    for (auto [part, meter] : llvm::zip_equal(parts, meters))
      if (OpOperand &output = signature.getOutputs()[part.output];
          outputs.contains(&output))
        meter.add(exact.at(output.get()).front(), replay.read(output, 0));
    state = Batches();
    for (OpOperand *next : carried)
      state[signature.getOldState(*next)] = {replay.read(*next, 0)};
    return Error::success();
  }

  std::vector<PartMeter> meters;

private:
  Error findBiasShifts() {
    // The steps of a loop share their weights.
    DenseMap<Value, HostTensor> changed(substitutes.begin(), substitutes.end());
    for (OpOperand *use : probe) {
      auto op = WeightedOpInterface::ofWeight(*use);
      auto weight = use->get().getDefiningOp<ObserveOp>();
      HostTensor exact = getStoredValues(weight.getInput());
      if (!op || !exact)
        continue;
      HostTensor &values = changed[weight];
      if (!values)
        values = roundAsObserved(exact, weight);
      if (Error error =
              estimateBiasShift(op, exact, values).moveInto(biasShifts[op]))
        return error;
    }
    return Error::success();
  }

  const Simulation &simulation;
  Probe probe;
  /// If there are any, the probe is their uses.
  Substitutes substitutes;
  ArrayRef<OutputPart> parts;
  Signature signature;
  std::vector<Operation *> ops;
  DenseSet<OpOperand *> outputs;
  /// The new state that the probe changes, and what it has left as the old.
  SmallVector<OpOperand *> carried;
  Batches state;
  DenseMap<Operation *, std::vector<double>> biasShifts;
};
} // namespace

static Expected<std::vector<Noise>> runProbes(const Simulation &simulation,
                                              MutableArrayRef<ProbeRun> runs,
                                              size_t sampleLimit) {
  DenseSet<Value> needed;
  for (ProbeRun &run : runs)
    if (Error error = run.prepare(needed))
      return error;

  Progress progress("Tracing noise",
                    std::min(simulation.getNumSamples(), sampleLimit) *
                        runs.size());
  if (Error error = simulation.record(
          sampleLimit, needed, [&](const Batches &exact, bool follows) {
            return runInParallel(runs.size(), [&](size_t index) {
              progress.advance();
              return runs[index].run(exact, follows);
            });
          }))
    return error;

  std::vector<Noise> noises(runs.size());
  for (auto [noise, run] : llvm::zip_equal(noises, runs))
    for (const PartMeter &meter : run.meters)
      noise.push_back(meter.getNoise());
  return noises;
}

Expected<std::vector<Noise>> NoiseProbes::measure(ArrayRef<Probe> probes,
                                                  size_t sampleLimit) const {
  std::vector<ProbeRun> runs;
  for (const Probe &probe : probes)
    runs.emplace_back(simulation, probe, parts);
  return runProbes(simulation, runs, sampleLimit);
}

Expected<std::vector<Noise>>
NoiseProbes::measure(ArrayRef<Substitutes> substitutes,
                     size_t sampleLimit) const {
  std::vector<ProbeRun> runs;
  for (const Substitutes &some : substitutes) {
    Probe uses;
    for (const auto &[weight, values] : some)
      llvm::append_range(uses, llvm::make_pointer_range(weight.getUses()));
    runs.emplace_back(simulation, uses, parts, some);
  }
  return runProbes(simulation, runs, sampleLimit);
}

} // namespace mlir::armedge
