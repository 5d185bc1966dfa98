#include "RecipeSearch.h"
#include "FrontierSearch.h"
#include "PreLoweredModel.h"
#include "armedge/Analysis/Work.h"
#include <cmath>

namespace mlir::armedge {

static double toDb(double ratio) { return 10 * std::log10(ratio); }
static double fromDb(double db) { return std::pow(10, db / 10); }

RecipeSearch::RecipeSearch(const OwnedModule &source, const CompileSpec &spec,
                           std::optional<double> minSqnrDb,
                           const VelaSession &session, Trials trials,
                           Messages &messages)
    : source(source), spec(getPlainSpec(spec)),
      wantsAccuracy(spec.goal == Goal::Accuracy), minSqnrDb(minSqnrDb),
      session(session), trials(trials), messages(messages) {}

std::optional<Candidate> RecipeSearch::attempt(const Recipe &recipe,
                                               const CompileSpec &base) const {
  Messages unheard;
  FailureOr<Trial> trial = trials.run(recipe.addTo(base), unheard);
  if (failed(trial))
    return std::nullopt;
  return Candidate{recipe, std::move(*trial)};
}

double RecipeSearch::getTolerance(const PartAccuracy &part) const {
  return minSqnrDb ? fromDb(-*minSqnrDb) : part.tolerance;
}

/// A search picks what suits its few samples, and a model that needed one is
/// touchy. So by default it aims further than a result that is left alone, and
/// furthest where few values decide.
double RecipeSearch::getAim(const PartAccuracy &part) const {
  static constexpr double kOfValuesDb = 2, kOfDecisionsDb = 5;
  bool decides = part.part.kind != OutputPart::Kind::Values &&
                 (part.part.kind != OutputPart::Kind::Scores ||
                  part.demand == PartAccuracy::Demand::CloseScores);
  return getTolerance(part) / fromDb(minSqnrDb ? kMarginDb
                                     : decides ? kOfDecisionsDb
                                               : kOfValuesDb);
}

double RecipeSearch::getDbToAim(const Accuracy &accuracy) const {
  double db = -Manifest::kSqnrLimitDb;
  for (const PartAccuracy &part : accuracy.parts)
    db = std::max(db, toDb(part.noise / getAim(part)));
  return db;
}

double RecipeSearch::getShortfallDb(const Accuracy &accuracy) const {
  double db = -Manifest::kSqnrLimitDb;
  for (const PartAccuracy &part : accuracy.parts)
    db = std::max(db, toDb(part.noise / getTolerance(part)));
  return db;
}

/// Only a part that has accuracy to spare may lose any, and none if accuracy is
/// what the user asked for.
bool RecipeSearch::gains(const Accuracy &after, const Accuracy &before,
                         double leastDb) const {
  // A tolerance is an estimate too, so both are held against the same one.
  Accuracy rejudged = before;
  for (auto [now, part] : llvm::zip_equal(after.parts, rejudged.parts))
    if (now.noise > std::exchange(part.noise, now.noise) &&
        (wantsAccuracy || now.noise > getAim(part)))
      return false;
  return getShortfallDb(rejudged) <= getShortfallDb(before) - leastDb;
}

void RecipeSearch::tryMethod(Candidate &candidate,
                             Rule::Selector method) const {
  // A smaller gain may be chance. Equalization may also cost cycles.
  static constexpr double kLeastGainDb = 0.3, kLeastCostlyGainDb = 1;
  bool isRounding = method == Rule::Selector::Rounding;
  Recipe recipe = candidate.recipe;
  bool &isUsed =
      isRounding ? recipe.compensatesRounding : recipe.equalizesStrongly;
  if (std::exchange(isUsed, true) || findRule(spec, method))
    return;
  std::optional<Candidate> next = attempt(recipe, spec);
  if (next &&
      gains(next->trial.accuracy, candidate.trial.accuracy,
            isRounding || wantsAccuracy ? kLeastGainDb : kLeastCostlyGainDb))
    candidate = std::move(*next);
}

Recipe RecipeSearch::withLayers(Recipe recipe, std::vector<Rule> layers) const {
  recipe.layers = std::move(layers);
  llvm::append_range(recipe.layers, needed);
  return recipe;
}

void RecipeSearch::meetGraphsNeeds() {
  const OpenWidths &open = plain.trial.open;
  needed = open.neededLayers;
  Recipe recipe = withLayers(best.recipe, {});
  recipe.widePorts = open.neededPorts;
  if (std::optional<Candidate> wider =
          recipe.widens() ? attempt(recipe, spec) : std::nullopt)
    best = std::move(*wider);
  else
    needed.clear();
}

/// The frontier of `layers`, with each part's noise in units of `allowed`.
static PrecisionFrontier makeFrontier(MeasuredLayers measured,
                                      const Noise &allowed) {
  for (PrecisionFrontier::LayerOptions &layer : measured.layers)
    for (PrecisionFrontier::Option &option : layer.options)
      for (auto [noise, unit] : llvm::zip_equal(option.noise, allowed))
        noise /= unit;
  PrecisionFrontier frontier(measured.layers);
  frontier.cycles = measured.cycles;
  return frontier;
}

/// Widens all layers, and those ports whose own rounding spoils the result.
void RecipeSearch::findWidest(const MeasuredLayers &measured) {
  static constexpr double kShareOfPort = 1.0 / 3, kShareOfWeights = 1.0 / 4;
  const std::vector<PartAccuracy> &parts = best.trial.accuracy.parts;
  PrecisionFrontier frontier = makeFrontier(measured, Noise(parts.size(), 1));
  Recipe recipe = withLayers(best.recipe, frontier.getRules(frontier.size()));
  for (const Sensitivity &port : measured.ports)
    for (auto [noise, part] : llvm::zip_equal(port.activationNoise, parts))
      if (noise > kShareOfPort * getTolerance(part) &&
          !llvm::is_contained(recipe.widePorts, port.rule.names.front()))
        recipe.widePorts.push_back(port.rule.names.front());
  if (!(widest = attempt(recipe, spec)))
    return;
  // The rounding of weights may have been drowned by that of activations.
  auto getShortfall = [&] { return getShortfallDb(widest->trial.accuracy); };
  if (wantsAccuracy ||
      getDbToAim(widest->trial.accuracy) > toDb(kShareOfWeights))
    tryMethod(*widest, Rule::Selector::Rounding);
  // The probes of the ports take few samples, and so may have missed one.
  recipe = widest->recipe;
  if (getShortfall() <= (minSqnrDb ? 0 : -kMarginDb) ||
      recipe.widePorts.size() == recipe.ports.size())
    return;
  recipe.widePorts = recipe.ports;
  std::optional<Candidate> open = attempt(recipe, spec);
  if (open && getShortfallDb(open->trial.accuracy) <
                  getShortfall() - (minSqnrDb ? 0 : kLeastWideGainDb))
    widest = std::move(open);
}

void RecipeSearch::walkFrontier(const MeasuredLayers &measured) {
  // The last of the noise takes the most cycles to remove.
  static constexpr double kShortOfWidestDb = 1;
  static constexpr double kBudgetsOfAllTrials = 60;
  const Candidate start = widest ? *widest : best;
  auto getAllowed = [&](const Accuracy &accuracy) {
    Noise allowed;
    for (auto [part, least] :
         llvm::zip_equal(accuracy.parts, start.trial.accuracy.parts))
      allowed.push_back(
          std::max(getAim(part),
                   minSqnrDb ? 0 : least.noise * fromDb(kShortOfWidestDb)));
    return allowed;
  };
  auto getRelativeNoise = [&](const Accuracy &accuracy) {
    Noise noise = getAllowed(accuracy);
    for (auto [value, part] : llvm::zip_equal(noise, accuracy.parts))
      value = part.noise / value;
    return noise;
  };
  PrecisionFrontier frontier =
      makeFrontier(measured, getAllowed(start.trial.accuracy));
  FrontierSearch search(
      frontier, countAffordable(trials.work, 3, 8, kBudgetsOfAllTrials));
  if (widest) {
    best = *widest;
    search.startFromEnd(getRelativeNoise(best.trial.accuracy));
  }
  while (std::optional<size_t> count = search.propose()) {
    std::optional<Candidate> next =
        attempt(withLayers(start.recipe, frontier.getRules(*count)), spec);
    if (!next)
      return;
    if (search.record(*count, getRelativeNoise(next->trial.accuracy)))
      best = std::move(*next);
  }
}

/// Where the estimates were poor, the model may be faster as it was.
LogicalResult
RecipeSearch::preferPlainIfFaster(const MeasuredLayers &measured) {
  std::optional<Cost> cost;
  if (auto model = PreLoweredModel::create(source, best.recipe.addTo(spec),
                                           /*isRough=*/true))
    if (failed(messages.check(model->estimate({}, *session.vela, session.job)
                                  .wait()
                                  .moveInto(cost))))
      return failure();
  if (!cost || cost->cycles >= measured.cycles)
    best = narrow;
  return success();
}

LogicalResult RecipeSearch::choosePrecisions() {
  bool isEnough = getDbToAim(best.trial.accuracy) <= 0;
  bool spendsAccuracy = minSqnrDb && spec.goal == Goal::Cycles;
  if (isEnough && !spendsAccuracy)
    return success();
  Recipe methods{best.recipe.equalizesStrongly,
                 best.recipe.compensatesRounding};
  std::vector<OutputPart> parts;
  for (const PartAccuracy &measured : best.trial.accuracy.parts)
    parts.push_back(measured.part);
  Messages own;
  FailureOr<MeasuredLayers> measured = measureLayers(
      source, methods.addTo(spec), parts, spendsAccuracy, session, own);
  if (failed(measured))
    return messages.fail(own);
  llvm::erase_if(measured->layers, [&](const auto &layer) {
    return llvm::any_of(needed, [&](const Rule &rule) {
      return llvm::is_contained(rule.names, layer.rule.names.front());
    });
  });
  if (isEnough) {
    walkFrontier(*measured);
    return needed.empty() && best.recipe.widens() && measured->cycles > 0
               ? preferPlainIfFaster(*measured)
               : success();
  }
  findWidest(*measured);
  if (!widest)
    return success();
  double before = getShortfallDb(best.trial.accuracy),
         after = getShortfallDb(widest->trial.accuracy);
  bool mends = before > -kMarginDb && after <= -kMarginDb;
  if (minSqnrDb && after > -kMarginDb)
    best = after < before ? *widest : best;
  else if (mends || after <= before - kLeastWideGainDb)
    walkFrontier(*measured);
  return success();
}

LogicalResult RecipeSearch::run() {
  // No rounding of weights makes up for more than this.
  static constexpr double kBeyondRoundingDb = 10;
  Messages own;
  FailureOr<Trial> first = trials.run(spec, own);
  if (failed(first))
    return messages.fail(own);
  plain.trial = std::move(*first);
  plain.recipe.ports = plain.trial.open.ports;
  if (std::optional<Rule> global = findRule(spec, Rule::Selector::Global))
    plain.recipe.global = global->scheme;
  best = narrow = plain;

  bool mayWiden = minSqnrDb || leavesSchemeOpen(source, spec);
  if (mayWiden)
    meetGraphsNeeds();
  auto getShortfall = [&] { return getShortfallDb(best.trial.accuracy); };
  bool isPoor = mayWiden && getShortfall() > -kMarginDb;
  if (wantsAccuracy || isPoor)
    tryMethod(best, Rule::Selector::Equalization);
  if (wantsAccuracy || (isPoor && getDbToAim(best.trial.accuracy) > 0 &&
                        getShortfall() < kBeyondRoundingDb))
    tryMethod(best, Rule::Selector::Rounding);
  if (!best.recipe.widens())
    narrow = best;
  return isPoor || minSqnrDb ? choosePrecisions() : success();
}

} // namespace mlir::armedge
