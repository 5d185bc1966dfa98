#include "NoiseProbes.h"
#include "armedge/Analysis/Work.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Measure/Sensitivity.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Observers.h"

namespace mlir::armedge {

namespace {
/// What one of the user's layers rounds: its inputs and weights.
struct LayerProbe {
  std::string name;
  std::string description;
  Probe probe;
};

/// Neighbouring layers, measured together.
struct Run {
  ArrayRef<LayerProbe> layers;
  Noise noise;
};
} // namespace

static std::vector<LayerProbe> listLayers(func::FuncOp function) {
  llvm::MapVector<StringRef, LayerProbe> byName;
  for (Operation &op : function.getOps()) {
    if (!isProbed(&op))
      continue;
    Layer layer = Layer::of(op.getLoc());
    LayerProbe &probed = byName[layer.getName()];
    if (probed.probe.empty())
      probed = {layer.getName().str(), layer.describe()};
    for (OpOperand &operand : op.getOpOperands())
      if (isQuantizable(operand) && operand.get().getDefiningOp<ObserveOp>())
        probed.probe.push_back(&operand);
  }
  std::vector<LayerProbe> layers(byName.values().begin(),
                                 byName.values().end());
  LayerProbe outputs{"the output", "the output's own rounding"};
  for (OpOperand &result : Signature(function).getOutputs())
    if (result.get().getDefiningOp<ObserveOp>())
      outputs.probe.push_back(&result);
  layers.push_back(std::move(outputs));
  return layers;
}

static void appendParts(std::vector<Run> &runs, ArrayRef<LayerProbe> layers,
                        size_t parts) {
  parts = std::min(parts, layers.size());
  for (; parts > 0; --parts) {
    runs.push_back({layers.take_front(layers.size() / parts)});
    layers = layers.drop_front(runs.back().layers.size());
  }
}

static Error measureNewRuns(const NoiseProbes &prober, size_t samples,
                            MutableArrayRef<Run> runs) {
  auto fresh =
      llvm::make_filter_range(runs, [](Run &run) { return run.noise.empty(); });
  std::vector<Probe> probes;
  for (Run &run : fresh) {
    probes.emplace_back();
    for (const LayerProbe &probed : run.layers)
      probes.back().append(probed.probe);
  }
  if (probes.empty())
    return Error::success();
  Expected<std::vector<Noise>> noises = prober.measure(probes, samples);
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
    return run.layers.size() < 2 || run.noise.empty()
               ? 0
               : *llvm::max_element(run.noise) / std::sqrt(run.layers.size());
  };
  for (int count = 0; count < 2; ++count) {
    auto best = std::ranges::max_element(runs, {}, getPromise);
    if (getPromise(*best) == 0)
      return;
    ArrayRef<LayerProbe> layers = best->layers;
    runs.erase(best);
    appendParts(runs, layers, 3);
  }
}

static std::vector<NoiseSource> rank(ArrayRef<Run> runs, size_t output) {
  double total = 0;
  for (const Run &run : runs)
    total += run.noise[output];
  std::vector<NoiseSource> sources;
  for (const Run &run : runs) {
    const LayerProbe &first = run.layers.front(), &last = run.layers.back();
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
findNoiseSources(ModuleOp module, StringRef samplesPath,
                 ArrayRef<OutputPart> parts) {
  func::FuncOp function = getFunctionToQuantize(module);
  if (!function || Signature(function).getOutputs().empty())
    return std::vector<std::vector<NoiseSource>>();
  Expected<NoiseProbes> prober =
      NoiseProbes::create(function, samplesPath, parts);
  if (!prober)
    return prober.takeError();
  std::vector<LayerProbe> layers = listLayers(function);

  // A small model can afford a probe for each layer, and a large one a search.
  static constexpr size_t kFirstParts = 8, kRounds = 3, kMaxSamples = 8;
  size_t affordable =
      countAffordable(prober->getWorkPerProbe() * double(layers.size()), 0,
                      Signature(function).hasState() ? INT32_MAX : kMaxSamples,
                      /*budgets=*/0.5);
  size_t samples = std::max<size_t>(affordable, 1);
  std::vector<Run> runs;
  appendParts(runs, ArrayRef(layers).drop_back(),
              affordable > 0 ? layers.size() : kFirstParts);
  runs.push_back({layers.back()});
  for (size_t round = 0; round <= kRounds; ++round) {
    if (round > 0)
      refine(runs);
    if (Error error = measureNewRuns(*prober, samples, runs))
      return error;
  }
  std::vector<std::vector<NoiseSource>> sources(runs.front().noise.size());
  for (auto [output, ofOutput] : llvm::enumerate(sources))
    ofOutput = rank(runs, output);
  return sources;
}

} // namespace mlir::armedge
