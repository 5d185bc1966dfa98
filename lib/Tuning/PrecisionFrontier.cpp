#include "armedge/Tuning/PrecisionFrontier.h"
#include "Analysis.h"
#include "PreLoweredModel.h"
#include "UserRules.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Ops.h"
#include <numeric>

namespace mlir::armedge {

namespace {
/// What Vela makes of the model in the extremes of precision.
struct PrecisionTimings {
  /// None if the model cannot be timed.
  static Expected<std::optional<PrecisionTimings>>
  measure(StringRef modelPath, const CompileSpec &spec,
          const VelaSession &session);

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

/// That of whatever no rule names. The compile tells what is wrong with a rule.
static Scheme findGlobalScheme(const CompileSpec &spec) {
  Scheme scheme;
  for (const Rule &rule : llvm::expectedToStdOptional(readUserRules(spec))
                              .value_or(std::vector<Rule>()))
    if (rule.selector == Rule::Selector::Global)
      scheme = rule.scheme;
  return scheme;
}

Expected<std::optional<PrecisionTimings>>
PrecisionTimings::measure(StringRef modelPath, const CompileSpec &spec,
                          const VelaSession &session) {
  Scheme plain = findGlobalScheme(spec);
  if (plain.isFloat())
    return std::nullopt;
  std::array schemes{plain, Scheme{plain.activationBits, 2}, Scheme{16, 2}};
  VelaJob job = session.job;
  if (spec.optimize == "sram")
    job.extraFlags.emplace_back(Budget::kLeastSramFlag);
  auto start = [&](size_t index) {
    CompileSpec extreme = spec;
    extreme.scheme = schemes[index].str();
    std::optional<PreLoweredModel> draft =
        PreLoweredModel::create(modelPath, extreme, /*isRough=*/true);
    return draft ? draft->estimate({}, *session.vela, job) : PendingCost();
  };
  Progress progress("Timing layers", schemes.size());
  Expected<Costs> costs = estimateAll(schemes.size(), start, progress);
  if (!costs)
    return costs.takeError();
  std::vector<Cost> timed;
  for (std::optional<Cost> &cost : *costs) {
    if (!cost || cost->cycles == 0)
      return std::nullopt;
    timed.push_back(std::move(*cost));
  }
  return PrecisionTimings{timed[0], timed[1], timed[2]};
}

static void addNoise(Noise &sum, const Noise &more, double factor = 1) {
  for (auto [total, part] : llvm::zip(sum, more))
    total += factor * part;
}

/// The present scheme comes first.
static std::vector<PrecisionFrontier::Option>
listOptions(const Sensitivity &layer,
            const std::optional<PrecisionTimings> &extremes, bool savesSram) {
  const std::string &node = layer.rule.names.front();
  bool isTimed = extremes && layer.rule.selector == Rule::Selector::Node;
  // Vela has timed a model of one width, but in a mix, tensors are converted
  // and fewer ops fuse.
  double widening = layer.movingCycles + (extremes ? 0 : layer.productCycles);
  if (isTimed && savesSram) {
    // Any growth of the peak outweighs all that a layer can add in cycles.
    double growth = double(extremes->wide.nodes.lookup(node).sramBytes) /
                        std::max<int64_t>(extremes->plain.sramBytes, 1) -
                    1;
    widening += std::max(growth, 0.0) * 100 * extremes->plain.cycles;
  }
  std::vector<PrecisionFrontier::Option> options;
  for (const Sensitivity::Weights &weights : layer.weights) {
    auto getCycles = [&](bool isWide) {
      return isTimed ? extremes->getCycles(node, isWide, weights.size) : 0;
    };
    options.push_back({weights.scheme, weights.noise, getCycles(false)});
    if (layer.activationNoise.empty())
      continue;
    PrecisionFrontier::Option wide{weights.scheme, weights.noise,
                                   getCycles(true) + widening};
    wide.scheme.activationBits = 16;
    addNoise(options.back().noise, layer.activationNoise);
    options.push_back(wide);
  }
  return options;
}

/// Adds the lower convex hull of the options, by their cost and noise.
void PrecisionFrontier::addLayer(const Rule &rule, ArrayRef<Option> options,
                                 const Noise &weights) {
  auto weigh = [&](const Option &option) {
    return std::inner_product(weights.begin(), weights.end(),
                              option.noise.begin(), 0.0);
  };
  const Option *last =
      std::ranges::min_element(options, {}, [&](const Option &option) {
        return std::pair(option.cost, weigh(option));
      });
  plainCost += options.front().cost - last->cost;
  start.push_back(rule);
  start.back().scheme = last->scheme;
  for (double limit = INFINITY;;) {
    auto getValue = [&](const Option &option) {
      return option.cost < last->cost ? 0
                                      : (weigh(*last) - weigh(option)) /
                                            (option.cost - last->cost + 1);
    };
    const Option *next = std::ranges::max_element(options, {}, getValue);
    if (!(getValue(*next) > 0))
      break;
    limit = std::min(limit, getValue(*next));
    steps.push_back({start.size() - 1, next->scheme, last->noise,
                     next->cost - last->cost, limit});
    addNoise(steps.back().gain, next->noise, -1);
    last = next;
  }
  // What showed no noise may still have some, so the ladder ends with the
  // present weights and the widest activations.
  const Option *top = &options.front();
  for (const Option &option : options)
    if (option.scheme.activationBits > top->scheme.activationBits)
      top = &option;
  if (top->scheme != last->scheme)
    steps.push_back({start.size() - 1, top->scheme, Noise(weights.size()),
                     top->cost - last->cost, 0});
}

void PrecisionFrontier::sortSteps(size_t numOutputs) {
  std::ranges::stable_sort(steps, std::greater(), &Step::value);
  remaining.assign(steps.size() + 1, Noise(numOutputs));
  for (size_t count = steps.size(); count > 0; --count) {
    remaining[count - 1] = remaining[count];
    addNoise(remaining[count - 1], steps[count - 1].gain);
  }
}

static Noise sumPlainNoise(ArrayRef<Sensitivity> layers) {
  static constexpr double kNegligible = 1e-12;
  Noise total(layers.front().weights.front().noise.size(), kNegligible);
  for (const Sensitivity &layer : layers) {
    addNoise(total, layer.activationNoise);
    addNoise(total, layer.weights.front().noise);
  }
  return total;
}

static std::vector<std::string> listNarrowPorts(func::FuncOp function) {
  auto isNarrow = [](Operation *op) {
    auto observer = dyn_cast_or_null<ObserveOp>(op);
    return observer && observer.getBits() == 8;
  };
  std::vector<std::string> names;
  if (!function || function.isExternal())
    return names;
  for (BlockArgument input : function.getArguments())
    if (llvm::any_of(input.getUsers(), isNarrow))
      names.push_back(getInputName(function, input.getArgNumber()));
  for (OpOperand &output : function.front().back().getOpOperands())
    if (isNarrow(output.get().getDefiningOp()))
      names.push_back(getOutputName(function, output.getOperandNumber()));
  return names;
}

FailureOr<PrecisionFrontier>
PrecisionFrontier::build(StringRef modelPath, const CompileSpec &spec,
                         const VelaSession &session, Messages &messages) {
  std::optional<PrecisionTimings> extremes;
  if (spec.isTuned() &&
      failed(messages.check(PrecisionTimings::measure(modelPath, spec, session)
                                .moveInto(extremes))))
    return failure();
  auto mayCoarsen = [&](const std::string &node) {
    return extremes && spec.optimize == "cycles" &&
           extremes->gainsByCoarseWeights(node);
  };
  PrecisionFrontier ladder;
  std::vector<Sensitivity> layers;
  if (failed(withCalibrated(modelPath, spec, messages, [&](ModuleOp module) {
        ladder.narrowPorts = listNarrowPorts(getEntryFunction(module));
        return measureSensitivities(module, spec.calibration, mayCoarsen)
            .moveInto(layers);
      })))
    return failure();

  if (extremes)
    std::tie(ladder.cycles, ladder.macs) =
        std::tie(extremes->plain.cycles, extremes->plain.macs);
  // An output that is far better than the worst counts for little.
  Noise weights = layers.empty() ? Noise() : sumPlainNoise(layers);
  for (double noise : weights)
    ladder.plainNoise = std::max(ladder.plainNoise, noise);
  for (double &noise : weights)
    noise = std::sqrt(noise / ladder.plainNoise);
  for (const Sensitivity &layer : layers) {
    ladder.plain = layer.rule.scheme;
    ladder.addLayer(layer.rule,
                    listOptions(layer, extremes, spec.optimize == "sram"),
                    weights);
  }
  ladder.sortSteps(weights.size());
  return ladder;
}

std::vector<std::string> PrecisionFrontier::getRules(size_t count) const {
  std::vector<Rule> rules = start;
  for (const Step &step : ArrayRef(steps).take_front(count))
    rules[step.layer].scheme = step.scheme;
  std::map<std::pair<Rule::Selector, std::string>, Rule> merged;
  for (const Rule &rule : rules) {
    if (rule.scheme == plain)
      continue;
    auto [entry, isNew] =
        merged.try_emplace({rule.selector, rule.scheme.str()}, rule);
    if (!isNew)
      llvm::append_range(entry->second.names, rule.names);
  }
  std::vector<std::string> texts;
  texts.reserve(merged.size());
  for (const auto &[key, rule] : merged)
    texts.push_back(rule.str());
  return texts;
}

double PrecisionFrontier::getCost(size_t count) const {
  double cost = 0;
  for (const Step &step : ArrayRef(steps).take_front(count))
    cost += step.cost;
  return cost;
}

} // namespace mlir::armedge
