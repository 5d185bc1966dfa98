#include "MeasureLayers.h"
#include "PreLoweredModel.h"
#include "Recipe.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Quantization/Assignment.h"

namespace mlir::armedge {

namespace {
/// What Vela makes of the model in the extremes of precision.
struct PrecisionTimings {
  bool gainsByCoarseWeights(const std::string &node) const {
    static constexpr double kOfNode = 0.03, kOfModel = 0.001;
    double cycles = plain.nodes.lookup(node).cycles;
    return cycles - coarse.nodes.lookup(node).cycles >
           std::max(kOfNode * cycles, kOfModel * plain.cycles);
  }

  /// An op takes as long as its arithmetic or as the reading of its weights,
  /// whichever is slower.
  double getCycles(const std::string &node, bool isWide,
                   double weightShare) const {
    double arithmetic = coarse.nodes.lookup(node).cycles;
    if (isWide)
      arithmetic = std::max<double>(arithmetic, wide.nodes.lookup(node).cycles);
    return std::max(arithmetic, weightShare * plain.nodes.lookup(node).cycles);
  }

  /// The last two have the fewest bits of weights, and the last one 16 bits for
  /// activations.
  Cost plain, coarse, wide;
};
} // namespace

/// None if the model cannot be timed.
static Expected<std::optional<PrecisionTimings>>
measureTimings(const OwnedModule &source, const CompileSpec &spec,
               const VelaSession &session) {
  Scheme plain = findRule(spec, Rule::Selector::Global).value_or(Rule()).scheme;
  if (plain.isFloat())
    return std::nullopt;
  std::array schemes{plain, Scheme{plain.activationBits, 2}, Scheme{16, 2}};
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
  for (const std::optional<Cost> &cost : *costs)
    if (!cost || cost->cycles == 0)
      return std::nullopt;
  return PrecisionTimings{*(*costs)[0], *(*costs)[1], *(*costs)[2]};
}

/// The present scheme comes first, unless it is not worth keeping.
static std::vector<PrecisionFrontier::Option>
listOptions(const Sensitivity &layer,
            const std::optional<PrecisionTimings> &timings, bool savesSram) {
  const std::string &node = layer.rule.names.front();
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
      return timings ? timings->getCycles(node, isWide, weights.size) : 0;
    };
    options.push_back({weights.scheme, weights.noise, getCycles(false)});
    if (layer.activationNoise.empty())
      continue;
    PrecisionFrontier::Option wide{weights.scheme, weights.noise,
                                   getCycles(true) + widening};
    wide.scheme.activationBits = 16;
    addNoise(options.back().noise, layer.activationNoise);
    if (layer.isCheap)
      options.pop_back();
    options.push_back(wide);
  }
  return options;
}

FailureOr<MeasuredLayers>
measureLayers(const OwnedModule &source, const CompileSpec &spec,
              ArrayRef<OutputPart> parts, Latitude latitude,
              const VelaSession &session, Messages &messages) {
  static constexpr int kSamples = 32;
  Stage start = getStage(*source.module);
  if (start > Stage::Annotated)
    return MeasuredLayers();
  std::optional<PrecisionTimings> timings;
  if (spec.isTuned() &&
      failed(messages.check(
          measureTimings(source, spec, session).moveInto(timings))))
    return failure();
  auto isCoarsened = [&](const std::string &node) {
    return timings && latitude == Latitude::Coarsen &&
           timings->gainsByCoarseWeights(node);
  };

  OwnedModule ir = source.clone();
  ScopedDiagnosticHandler handler =
      collectDiagnostics(ir.context.get(), messages);
  Pipeline pipeline;
  if (failed(messages.check(
          Pipeline::build(spec, start, {.quickSamples = kSamples})
              .moveInto(pipeline))) ||
      failed(pipeline.run(ir, Stage::Prepared, Stage::Calibrated)))
    return failure();
  // A stream in use is longer than its samples, and reaches states that they do
  // not. So their verdict is worth following only where it saves much.
  static constexpr double kCheapInStream = 0.05;
  func::FuncOp function = getFunctionToQuantize(*ir.module);
  bool doubts = latitude == Latitude::Cautious && function &&
                Signature(function).hasState();
  std::vector<Sensitivity> sensitivities;
  if (failed(messages.check(measureSensitivities(*ir.module, spec.calibration,
                                                 parts, isCoarsened,
                                                 doubts ? kCheapInStream : 0)
                                .moveInto(sensitivities))))
    return failure();
  MeasuredLayers measured{.cycles = timings ? timings->plain.cycles : 0,
                          .widensCheapLayers = doubts};
  for (const Sensitivity &layer : sensitivities) {
    if (layer.rule.selector == Rule::Selector::Io)
      measured.ports.push_back(layer);
    else
      measured.layers.push_back(
          {layer.rule, listOptions(layer, timings, spec.goal == Goal::Sram)});
  }
  return measured;
}

} // namespace mlir::armedge
