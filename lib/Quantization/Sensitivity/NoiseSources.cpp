#include "Sensitivity/NoiseMeter.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Observers.h"
#include "armedge/Quantization/Sensitivity.h"

namespace mlir::armedge {

namespace {
/// What one of the user's layers rounds: its inputs and weights.
struct Suspect {
  std::string name;
  std::string description;
  Probe probe;
};

/// Neighbouring suspects, measured together.
struct Run {
  ArrayRef<Suspect> suspects;
  Noise noise;
};
} // namespace

static std::vector<Suspect> listSuspects(func::FuncOp function) {
  llvm::MapVector<StringRef, Suspect> layers;
  for (Operation &op : function.getOps()) {
    if (!isAnnotated(&op) || (getEffectiveRole(&op) == QuantRole::Shared &&
                              isFloatTensor(op.getResult(0).getType())))
      continue;
    Layer layer = Layer::of(op.getLoc());
    Suspect &suspect = layers[layer.getName()];
    if (suspect.probe.empty())
      suspect = {layer.getName().str(), layer.describe()};
    for (OpOperand &operand : op.getOpOperands())
      if (isQuantizable(operand) && operand.get().getDefiningOp<ObserveOp>())
        suspect.probe.push_back(&operand);
  }
  std::vector<Suspect> suspects(layers.values().begin(), layers.values().end());
  Suspect outputs{"the output", "the output's own rounding"};
  for (OpOperand &result : function.front().back().getOpOperands())
    if (result.get().getDefiningOp<ObserveOp>())
      outputs.probe.push_back(&result);
  suspects.push_back(std::move(outputs));
  return suspects;
}

static void appendParts(std::vector<Run> &runs, ArrayRef<Suspect> suspects,
                        size_t parts) {
  parts = std::min(parts, suspects.size());
  for (; parts > 0; --parts) {
    runs.push_back({suspects.take_front(suspects.size() / parts)});
    suspects = suspects.drop_front(runs.back().suspects.size());
  }
}

static Error measureNewRuns(const NoiseMeter &meter, size_t samples,
                            MutableArrayRef<Run> runs) {
  auto fresh =
      llvm::make_filter_range(runs, [](Run &run) { return run.noise.empty(); });
  std::vector<Probe> probes;
  for (Run &run : fresh) {
    probes.emplace_back();
    for (const Suspect &suspect : run.suspects)
      probes.back().append(suspect.probe);
  }
  if (probes.empty())
    return Error::success();
  Expected<std::vector<Noise>> noises = meter.measure(probes, samples);
  if (!noises)
    return noises.takeError();
  size_t next = 0;
  for (Run &run : fresh)
    run.noise = (*noises)[next++];
  return Error::success();
}

/// Cuts up the two runs that are likeliest to hold a single noisy layer.
static void refine(std::vector<Run> &runs) {
  auto getPromise = [](const Run &run) {
    return run.suspects.size() < 2 || run.noise.empty()
               ? 0
               : *llvm::max_element(run.noise) / std::sqrt(run.suspects.size());
  };
  for (int count = 0; count < 2; ++count) {
    auto best = std::ranges::max_element(runs, {}, getPromise);
    if (getPromise(*best) == 0)
      return;
    ArrayRef<Suspect> suspects = best->suspects;
    runs.erase(best);
    appendParts(runs, suspects, 3);
  }
}

static std::vector<NoiseSource> rank(ArrayRef<Run> runs, size_t output) {
  double total = 0;
  for (const Run &run : runs)
    total += run.noise[output];
  std::vector<NoiseSource> sources;
  for (const Run &run : runs) {
    const Suspect &first = run.suspects.front(), &last = run.suspects.back();
    if (run.noise[output] > 0)
      sources.push_back({&first == &last ? first.description
                                         : "layers '" + first.name + "' to '" +
                                               last.name + "'",
                         run.noise[output] / total});
  }
  std::ranges::stable_sort(sources, std::greater(), &NoiseSource::share);
  return sources;
}

Expected<std::vector<std::vector<NoiseSource>>>
findNoiseSources(ModuleOp module, StringRef samplesPath) {
  func::FuncOp function = getFunctionToQuantize(module);
  if (!function || function.getNumResults() == getNumStateTensors(function))
    return std::vector<std::vector<NoiseSource>>();
  Expected<NoiseMeter> meter = NoiseMeter::create(function, samplesPath);
  if (!meter)
    return meter.takeError();
  std::vector<Suspect> suspects = listSuspects(function);

  // A small model can afford a probe for each layer, and a large one a search.
  static constexpr double kWork = 5e9;
  static constexpr size_t kFirstParts = 8, kRounds = 3, kMaxSamples = 8;
  double affordable =
      kWork / meter->getWorkPerProbe() / double(suspects.size());
  auto samples = size_t(std::clamp<double>(affordable, 1, kMaxSamples));
  std::vector<Run> runs;
  ArrayRef<Suspect> layers = ArrayRef(suspects).drop_back();
  appendParts(runs, layers, affordable >= 1 ? layers.size() : kFirstParts);
  runs.push_back({suspects.back()});
  for (size_t round = 0; round <= kRounds; ++round) {
    if (round > 0)
      refine(runs);
    if (Error error = measureNewRuns(*meter, samples, runs))
      return error;
  }
  std::vector<std::vector<NoiseSource>> sources(runs.front().noise.size());
  for (auto [output, ofOutput] : llvm::enumerate(sources))
    ofOutput = rank(runs, output);
  return sources;
}

} // namespace mlir::armedge
