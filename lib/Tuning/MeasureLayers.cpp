#include "MeasureLayers.h"
#include "PreLoweredModel.h"
#include "Recipe.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Target/CostModel.h"

namespace mlir::armedge {

namespace {
/// What Vela makes of the model in the extremes of precision.
struct PrecisionTimings {
  bool isFaster(const Cost &other, const std::string &node) const {
    static constexpr double kOfNode = 0.03, kOfModel = 0.001;
    double cycles = plain.nodes.lookup(node).cycles;
    return cycles - other.nodes.lookup(node).cycles >
           std::max(kOfNode * cycles, kOfModel * plain.cycles);
  }

  WeightChoices getChoices(const std::string &node) const {
    static constexpr double kShareOfLarge = 0.05;
    return {.steps = isFaster(coarse, node),
            .sparse = sparse && isFaster(*sparse, node),
            .lowRank =
                plain.nodes.lookup(node).cycles > kShareOfLarge * plain.cycles};
  }

  /// Whether accuracy that is to spare would buy much speed.
  bool waitsForWeights() const {
    static constexpr double kShareLeft = 0.95;
    return coarse.cycles < kShareLeft * plain.cycles;
  }

  /// An op takes as long as its arithmetic or as the reading of its weights,
  /// whichever is slower.
  double getCycles(const std::string &node, bool isWide,
                   const Sensitivity::Weights &weights) const {
    double whole = plain.nodes.lookup(node).cycles;
    double arithmetic = coarse.nodes.lookup(node).cycles;
    if (isWide)
      arithmetic = std::max<double>(arithmetic, wide.nodes.lookup(node).cycles);
    if (weights.scheme.rank > 0)
      return weights.size * std::max(arithmetic, whole) +
             CostModel::kCyclesOfAddedLayer;
    if (weights.scheme.isSparse && sparse)
      return sparse->nodes.lookup(node).cycles *
             std::max(arithmetic / whole, 1.0);
    return std::max(arithmetic, weights.size * whole);
  }

  /// The last two have very coarse weights, and the last one 16 bits
  /// for activations.
  Cost plain, coarse, wide;
  std::optional<Cost> sparse;
};
} // namespace

/// None if the model cannot be timed.
static Expected<std::optional<PrecisionTimings>>
measureTimings(const OwnedModule &source, const CompileSpec &spec,
               Latitude latitude, const VelaSession &session) {
  Scheme plain = findRule(spec, Rule::Selector::Global).value_or(Rule()).scheme;
  if (plain.isFloat())
    return std::nullopt;
  // Weights that are nearly all 0 would be sparse by chance.
  bool hasSparseMode =
      llvm::cantFail(findTarget(spec.target)).family == TargetFamily::U85;
  double step = hasSparseMode ? 1 : Scheme::kLargestStep;
  SmallVector<Scheme> schemes{
      plain,
      {.activationBits = plain.activationBits, .step = step},
      {.activationBits = 16, .step = step}};
  if (latitude == Latitude::Coarsen && hasSparseMode && !plain.isSparse)
    schemes.emplace_back(plain).isSparse = true;
  VelaJob job = session.job;
  if (spec.goal == Goal::Sram)
    job.extraFlags.emplace_back(Budget::kLeastSramFlag);
  auto start = [&](size_t index) {
    CompileSpec extreme = spec;
    extreme.scheme = schemes[index].str();
    std::optional<PreLoweredModel> model =
        PreLoweredModel::create(source, extreme, /*isRough=*/true);
    return model ? model->estimate({}, *session.vela, job) : PendingCost();
  };
  Progress progress("Timing layers", schemes.size());
  Expected<Costs> costs = estimateAll(schemes.size(), start, progress);
  if (!costs)
    return costs.takeError();
  for (const std::optional<Cost> &cost : ArrayRef(*costs).take_front(3))
    if (!cost || cost->cycles == 0)
      return std::nullopt;
  return PrecisionTimings{*(*costs)[0], *(*costs)[1], *(*costs)[2],
                          costs->size() > 3 ? costs->back() : std::nullopt};
}

/// The present scheme comes first, unless it is not worth keeping.
static std::vector<PrecisionFrontier::Option>
listOptions(const Sensitivity &layer,
            const std::optional<PrecisionTimings> &timings, bool savesSram) {
  const std::string &node = layer.node;
  // Vela has timed a model of one width, but in a mix, tensors are converted
  // and fewer ops fuse.
  double widening = layer.movingCycles + (timings ? 0 : layer.productCycles);
  if (timings && savesSram) {
    // Any growth of the peak outweighs all that a layer can add in cycles.
    double growth = double(timings->wide.nodes.lookup(node).sramBytes) /
                        std::max<int64_t>(timings->plain.sramBytes, 1) -
                    1;
    widening += std::max(growth, 0.0) * 100 * timings->plain.cycles;
  }
  std::vector<PrecisionFrontier::Option> options;
  for (const Sensitivity::Weights &weights : layer.weights) {
    auto getCycles = [&](bool isWide) {
      return timings ? timings->getCycles(node, isWide, weights) : 0;
    };
    // Vela does not tell which of a node's layers 16 bits make slower.
    double cycles = layer.share * getCycles(false);
    double wideCycles = cycles + getCycles(true) - getCycles(false) + widening;
    options.push_back({weights.scheme, weights.noise, cycles});
    if (layer.activationNoise.empty())
      continue;
    PrecisionFrontier::Option wide{weights.scheme, weights.noise, wideCycles};
    wide.scheme.activationBits = 16;
    addNoise(options.back().noise, layer.activationNoise);
    if (layer.isCheap)
      options.pop_back();
    options.push_back(wide);
  }
  return options;
}

/// Probes overrate what lowering fuses. Together, they cannot have more noise
/// than the `whole` model showed.
static void limitProbedNoise(MutableArrayRef<Sensitivity> layers,
                             const Accuracy &whole) {
  Noise probed(whole.parts.size());
  for (const Sensitivity &layer : layers)
    if (layer.rule.selector != Rule::Selector::Io)
      addNoise(probed, layer.activationNoise);
  for (Sensitivity &layer : layers)
    for (auto [noise, sum, part] :
         llvm::zip(layer.activationNoise, probed, whole.parts))
      if (sum > part.noise)
        noise *= part.noise / sum;
}

FailureOr<MeasuredLayers>
measureLayers(const OwnedModule &source, const CompileSpec &spec,
              const Accuracy &present, Latitude latitude,
              const VelaSession &session, Messages &messages) {
  static constexpr int kSamples = 32;
  Stage start = getStage(*source.module);
  if (start > Stage::Annotated)
    return MeasuredLayers();
  std::optional<PrecisionTimings> timings;
  if (spec.isTuned() &&
      failed(messages.check(
          measureTimings(source, spec, latitude, session).moveInto(timings))))
    return failure();
  bool coarsens = timings && latitude == Latitude::Coarsen;
  auto getChoices = [&](const std::string &node) {
    return coarsens ? timings->getChoices(node) : WeightChoices();
  };
  bool splitsOutliers = coarsens && timings->waitsForWeights() &&
                        !findRule(spec, Rule::Selector::Outliers);
  CompileSpec probed = Recipe{.splitsOutliers = splitsOutliers}.addTo(spec);

  OwnedModule ir = source.clone();
  ScopedDiagnosticHandler handler =
      collectDiagnostics(ir.context.get(), messages);
  Pipeline pipeline;
  if (failed(messages.check(
          Pipeline::build(probed, start, {.quickSamples = kSamples})
              .moveInto(pipeline))) ||
      failed(pipeline.run(ir, Stage::Prepared, Stage::Calibrated)))
    return failure();
  // A stream in use is longer than its samples, and reaches states that they do
  // not. So their verdict is worth following only where it saves much.
  static constexpr double kCheapInStream = 0.05;
  func::FuncOp function = getFunctionToQuantize(*ir.module);
  bool doubts = latitude == Latitude::Cautious && function &&
                Signature(function).hasState();
  std::vector<OutputPart> parts;
  parts.reserve(present.parts.size());
  for (const PartAccuracy &measured : present.parts)
    parts.push_back(measured.part);
  std::vector<Sensitivity> sensitivities;
  if (failed(messages.check(measureSensitivities(*ir.module, spec.calibration,
                                                 parts, getChoices,
                                                 doubts ? kCheapInStream : 0)
                                .moveInto(sensitivities))))
    return failure();
  if (coarsens)
    limitProbedNoise(sensitivities, present);
  MeasuredLayers measured{.cycles = timings ? timings->plain.cycles : 0,
                          .widensCheapLayers = doubts};
  ir.module->walk([&](Operation *op) {
    measured.splitsOutliers |= splitsOutliers && op->hasAttr(kApartMark);
  });
  for (const Sensitivity &layer : sensitivities) {
    if (layer.rule.selector == Rule::Selector::Io)
      measured.ports.push_back(layer);
    else
      measured.layers.push_back(
          {layer.rule, listOptions(layer, timings, spec.goal == Goal::Sram),
           layer.soleInput});
  }
  return measured;
}

} // namespace mlir::armedge
