#include "WeightOptions.h"
#include "WeightLevels.h"
#include "armedge/Analysis/Work.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Measure/AlikeSamples.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Gptq.h"
#include "armedge/Quantization/LowRank.h"
#include "armedge/Quantization/Weights.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::armedge {

/// The observers of some weights, each with an op that reads it.
static llvm::MapVector<ObserveOp, WeightedOpInterface>
getWeightObservers(const Probe &weights) {
  llvm::MapVector<ObserveOp, WeightedOpInterface> observers;
  for (OpOperand *use : weights)
    observers[use->get().getDefiningOp<ObserveOp>()] =
        cast<WeightedOpInterface>(use->getOwner());
  return observers;
}

static WeightLevel estimateLevel(const ProbedLayer &layer,
                                 const Scheme &scheme) {
  WeightLevel total;
  for (auto [observer, op] : getWeightObservers(layer.weights)) {
    WeightLevel level =
        estimateWeightLevel(observer, op.getWeightChannelAxis(), scheme);
    total.bits += level.bits * double(llvm::range_size(observer->getUses()));
    total.squaredError += level.squaredError;
  }
  return total;
}

namespace {
/// Other values for the weights of a layer, whose noise is to be measured.
struct WeightForm {
  ProbedLayer *layer;
  Scheme scheme;
  Noise noise;
};
} // namespace

/// The step at which rounding is probed, amid those that are worth choosing.
static constexpr double kProbedStep = 0.16;

/// Adds the scheme of `form` with each step, and with none. The noise of each
/// is that of the form, scaled as the weights' error is.
static void addSteps(const WeightForm &form) {
  // Each saves a third of a bit on the one before.
  static constexpr double kSteps[] = {0,    0.04, 0.05, 0.063, 0.08, 0.1, 0.125,
                                      0.16, 0.2,  0.25, 0.315, 0.4,  0.5, 0.63,
                                      0.8,  1,    1.25, 1.6,   2,    2.5};
  // The probes do not see small errors through an argmax.
  double probedError = estimateLevel(*form.layer, form.scheme).squaredError;
  if (!(probedError > 0) ||
      llvm::all_of(form.noise, [](double part) { return !(part > 0); }))
    return;
  auto &options = form.layer->sensitivity.weights;
  Scheme present = form.layer->sensitivity.rule.scheme, scheme = form.scheme;
  double presentBits = estimateLevel(*form.layer, present).bits;
  for (double step : kSteps) {
    scheme.step = std::max(step, present.step);
    WeightLevel level = estimateLevel(*form.layer, scheme);
    Noise noise = form.noise;
    for (double &part : noise)
      part *= level.squaredError / probedError;
    if (scheme == present)
      options.front().noise = noise;
    else if (level.bits < presentBits)
      options.push_back({scheme, level.bits / presentBits, noise});
  }
}

static void addOptions(const WeightForm &form) {
  Sensitivity &layer = form.layer->sensitivity;
  const Scheme &scheme = form.scheme;
  if (scheme.rank > 0) {
    ArrayRef<int64_t> shape = getShape(form.layer->weights.front()->get());
    layer.weights.push_back(
        {scheme,
         double(scheme.rank * (shape[0] + shape[1])) / countElements(shape),
         form.noise});
  } else if (scheme.isSparse != layer.rule.scheme.isSparse) {
    layer.weights.push_back({scheme, 0.5, form.noise});
  } else {
    addSteps(form);
  }
}

/// From the largest down. Vela is slow on a layer of 32 inputs or fewer.
static SmallVector<int64_t> listRanks(const ProbedLayer &layer) {
  static constexpr int64_t kLeast = 40, kMultiple = 8, kMostRanks = 5;
  static constexpr double kRatio = 0.78;
  SmallVector<int64_t> ranks;
  auto observers = getWeightObservers(layer.weights);
  if (observers.size() != 1)
    return ranks;
  auto rank = double(getLargestUsefulRank(observers.front().second));
  while ((rank *= kRatio) >= kLeast - kMultiple / 2.0 &&
         ranks.size() < kMostRanks)
    ranks.push_back(kMultiple * std::llround(rank / kMultiple));
  return ranks;
}

static bool canBeSparse(const ProbedLayer &layer) {
  return !layer.sensitivity.rule.scheme.isSparse &&
         llvm::all_of(layer.weights, [](OpOperand *use) {
           return getReasonToStayDense(
                      cast<WeightedOpInterface>(use->getOwner()))
               .empty();
         });
}

static std::vector<WeightForm> listForms(MutableArrayRef<ProbedLayer> layers,
                                         double workOfProbe) {
  static constexpr double kBudgetsForRanks = 4;
  std::vector<WeightForm> forms;
  double workOfRanks = 0;
  for (ProbedLayer &layer : layers) {
    if (layer.weights.empty())
      continue;
    auto add = [&]() -> Scheme & {
      return forms.emplace_back(&layer, layer.sensitivity.rule.scheme).scheme;
    };
    if (layer.choices.steps)
      add().step = kProbedStep;
    // One step for all channels gives the small ones fewer codes, which
    // compress well. How much those channels matter takes a probe of its own.
    if (layer.choices.steps && layer.sensitivity.rule.scheme.perChannel) {
      Scheme &scheme = add();
      scheme.step = kProbedStep;
      scheme.perChannel = false;
    }
    if (layer.choices.sparse && canBeSparse(layer))
      add().isSparse = true;
    SmallVector<int64_t> ranks = listRanks(layer);
    if (!layer.choices.lowRank || ranks.empty() ||
        layer.sensitivity.rule.scheme.rank > 0)
      continue;
    double work =
        2 * workOfProbe * double(ranks.size()) +
        estimateWorkOfComponents({layer.weights.front()->get(), ranks.front()});
    if (workOfRanks + work > kBudgetsForRanks * kWorkBudget)
      continue;
    workOfRanks += work;
    for (int64_t rank : ranks)
      add().rank = rank;
  }
  return forms;
}

static Error factorForms(ArrayRef<WeightForm> forms, const Simulation &fitted,
                         MutableArrayRef<Substitutes> values) {
  // The largest rank of a weight comes first, and holds the others.
  llvm::MapVector<Value, RankRequest> requests;
  for (const WeightForm &form : forms)
    if (Value weight = form.layer->weights.front()->get(); form.scheme.rank > 0)
      requests.insert({weight, {weight, form.scheme.rank}});
  if (requests.empty())
    return Error::success();
  auto components = findPrincipalComponents(
      llvm::to_vector(llvm::make_second_range(requests)), &fitted);
  if (!components)
    return components.takeError();
  for (auto [form, substitutes] : llvm::zip_equal(forms, values))
    if (Value weight = form.layer->weights.front()->get(); form.scheme.rank > 0)
      substitutes[weight] =
          (*components)[requests.find(weight) - requests.begin()].approximate(
              form.scheme.rank);
  return Error::success();
}

/// Rounds the forms that are `sparse`, or those that are not, as a compile
/// will: with errors that make up for each other.
static Error roundForms(ArrayRef<WeightForm> forms, bool sparse,
                        const Simulation &fitted,
                        MutableArrayRef<Substitutes> values) {
  auto isMeant = [&](const WeightForm &form) {
    return form.scheme.rank == 0 && form.scheme.isSparse == sparse;
  };
  llvm::SetVector<ObserveOp> weights;
  for (const WeightForm &form : llvm::make_filter_range(forms, isMeant))
    for (auto [observer, op] : getWeightObservers(form.layer->weights)) {
      weights.insert(observer);
      if (sparse)
        for (Operation *reader : observer->getUsers())
          SparsePattern::chooseFor(op).mark(reader);
    }
  auto module = fitted.getFunction()->getParentOfType<ModuleOp>();
  auto rounders =
      gatherMoments(fitted, weights.getArrayRef(),
                    usesStrongMethod(module, kRoundingMark, /*byDefault=*/false)
                        ? std::nullopt
                        : std::optional(fitted.getNumSamples()));
  if (!rounders)
    return rounders.takeError();
  for (auto [form, substitutes] : llvm::zip_equal(forms, values)) {
    if (!isMeant(form))
      continue;
    for (auto [observer, op] : getWeightObservers(form.layer->weights)) {
      HostTensor exact = getStoredValues(observer.getInput());
      QuantSpec spec =
          QuantSpec::forWeights(form.scheme, op.getWeightChannelAxis());
      observer.setQuantizedType(
          getQuantizedType(chooseWeightParams(exact, spec, form.scheme.step),
                           observer.getContext()));
      auto *rounder = rounders->find(observer);
      substitutes[observer] = rounder == rounders->end()
                                  ? roundAsObserved(exact, observer)
                                  : rounder->second.round();
    }
  }
  if (sparse)
    for (ObserveOp weight : weights)
      for (Operation *reader : weight->getUsers())
        reader->removeDiscardableAttr(kSparseMark);
  return Error::success();
}

Error measureWeightOptions(MutableArrayRef<ProbedLayer> layers,
                           func::FuncOp function, StringRef samplesPath,
                           ArrayRef<OutputPart> parts, size_t sampleLimit) {
  static constexpr int64_t kWays = 4, kLeastDistinct = 8;
  double workOfProbe = estimateTotalWork(function) / 2;
  std::vector<WeightForm> forms = listForms(layers, workOfProbe);
  if (forms.empty())
    return Error::success();
  Expected<std::unique_ptr<Samples>> samples =
      openSamples(function, samplesPath);
  if (!samples)
    return samples.takeError();
  Expected<std::vector<int64_t>> numbers = numberDistinctSamples(**samples);
  if (!numbers)
    return numbers.takeError();
  // Fewer could not show what a cheaper form loses.
  if (*llvm::max_element(*numbers) + 1 < kLeastDistinct)
    return Error::success();
  auto total = int64_t(numbers->size());
  Operation *module = function->getParentOp();
  llvm::scope_exit restore([&] { module->removeAttr(kFittedSamplesMark); });
  bool isStream = Signature(function).hasState();
  if (!isStream)
    if (Error error = groupAlikeSamples(function, samplesPath, *numbers)
                          .moveInto(*numbers))
      return error;
  // Noise takes steps that follow each other to pass through state.
  auto getWay = [&](int64_t index) {
    return isStream ? index * kWays / total : (*numbers)[index] % kWays;
  };
  auto show = [&](int64_t way, bool isJudged) {
    SmallVector<int64_t> shown;
    for (int64_t index : llvm::seq(total))
      if ((getWay(index) == way) == isJudged)
        shown.push_back(index);
    module->setAttr(kFittedSamplesMark,
                    DenseI64ArrayAttr::get(module->getContext(), shown));
  };

  // Forms fit their own samples far better than others, so others judge them.
  size_t perWay = llvm::divideCeil(total, kWays);
  int64_t ways = std::clamp<int64_t>(int64_t(sampleLimit / perWay), 1, kWays);
  for (int64_t way : llvm::seq(ways)) {
    show(way, /*isJudged=*/false);
    Expected<Simulation> fitted = Simulation::open(function, samplesPath);
    if (!fitted)
      return fitted.takeError();
    std::vector<Substitutes> values(forms.size());
    for (bool sparse : {false, true})
      if (Error error = roundForms(forms, sparse, *fitted, values))
        return error;
    if (Error error = factorForms(forms, *fitted, values))
      return error;

    show(way, /*isJudged=*/true);
    Expected<NoiseProbes> prober =
        NoiseProbes::create(function, samplesPath, parts);
    if (!prober)
      return prober.takeError();
    Expected<std::vector<Noise>> noises = prober->measure(values, sampleLimit);
    if (!noises)
      return noises.takeError();
    for (auto [form, noise] : llvm::zip_equal(forms, *noises)) {
      form.noise.resize(noise.size());
      addNoise(form.noise, noise, 1 / double(ways));
    }
  }
  llvm::for_each(forms, addOptions);
  return Error::success();
}

} // namespace mlir::armedge
