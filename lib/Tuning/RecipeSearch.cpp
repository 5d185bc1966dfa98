#include "RecipeSearch.h"
#include "FrontierSearch.h"
#include "PreLoweredModel.h"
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
      session(session), attempts(this->spec, trials), messages(messages) {}

double RecipeSearch::getTolerance(const PartAccuracy &part) const {
  return minSqnrDb && !part.part.isCounted() ? fromDb(-*minSqnrDb)
                                             : part.tolerance;
}

/// Where every dB costs cycles, the margin is what the samples leave in doubt.
double RecipeSearch::getMarginDb(const PartAccuracy &part) const {
  static constexpr double kStandardErrors = 2;
  if (!spendsAccuracy() || part.part.isCounted())
    return kMarginDb;
  return std::clamp(toDb(1 + kStandardErrors * part.relativeError),
                    kLeastMarginDb, mostMarginDb);
}

/// A search picks what suits its few samples, and a model that needed one is
/// touchy. So by default it aims further than a result that is left alone, and
/// furthest where few values decide.
double RecipeSearch::getAim(const PartAccuracy &part) const {
  static constexpr double kOfValuesDb = 2, kOfCloseScoresDb = 3,
                          kOfDecisionsDb = 5;
  using enum OutputPart::Kind;
  double db = kOfDecisionsDb;
  if (part.demand == PartAccuracy::Demand::CloseScores)
    db = kOfCloseScoresDb;
  else if (part.part.kind == Values || part.part.kind == Scores)
    db = kOfValuesDb;
  return getTolerance(part) / fromDb(minSqnrDb ? getMarginDb(part) : db);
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

/// A tolerance is an estimate too, so both are held against the same one.
double RecipeSearch::getGainDb(const Accuracy &after,
                               const Accuracy &before) const {
  Accuracy rejudged = after;
  for (auto [part, then] : llvm::zip_equal(rejudged.parts, before.parts))
    part.tolerance = then.tolerance;
  return getShortfallDb(before) - getShortfallDb(rejudged);
}

/// Only a part that has accuracy to spare may lose any, and none if accuracy is
/// what the user asked for.
bool RecipeSearch::gains(const Accuracy &after, const Accuracy &before,
                         double leastDb) const {
  for (auto [now, then] : llvm::zip_equal(after.parts, before.parts))
    if (now.noise > then.noise && (wantsAccuracy || now.noise > getAim(then)))
      return false;
  return getGainDb(after, before) >= leastDb;
}

void RecipeSearch::tryMethod(Candidate &candidate, Rule::Selector method) {
  // A smaller gain may be chance. Equalization also costs cycles, which a small
  // step on a long way does not repay.
  static constexpr double kLeastGainDb = 0.3;
  double leastCostlyGainDb =
      std::clamp(getShortfallDb(candidate.trial.accuracy) / 6, 1.0, 3.0);
  bool isRounding = method == Rule::Selector::Rounding;
  Recipe recipe = candidate.recipe;
  bool &isUsed =
      isRounding ? recipe.compensatesRounding : recipe.equalizesStrongly;
  if (std::exchange(isUsed, true) || findRule(spec, method))
    return;
  std::optional<Candidate> next = attempts.run(recipe);
  double leastDb =
      isRounding || wantsAccuracy ? kLeastGainDb : leastCostlyGainDb;
  // Coarse weights will gain far more than these do.
  if (isRounding && spendsAccuracy())
    leastDb = -kLeastGainDb;
  if (next && gains(next->trial.accuracy, candidate.trial.accuracy, leastDb))
    candidate = std::move(*next);
}

Recipe RecipeSearch::withLayers(Recipe recipe, std::vector<Rule> layers) const {
  recipe.splitsOutliers = splitsOutliers;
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
          recipe.widens() ? attempts.run(recipe) : std::nullopt)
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

/// A wider copy of an 8-bit input has no more in it.
static MeasuredLayers keepNarrowInputs(MeasuredLayers measured,
                                       ArrayRef<std::string> widePorts) {
  for (PrecisionFrontier::LayerOptions &layer : measured.layers)
    if (layer.soleInput && !llvm::is_contained(widePorts, *layer.soleInput))
      llvm::erase_if(layer.options,
                     [](const PrecisionFrontier::Option &option) {
                       return option.scheme.activationBits > 8;
                     });
  return measured;
}

static void widenPort(Recipe &recipe, const Sensitivity &port) {
  if (!llvm::is_contained(recipe.widePorts, port.rule.names.front()))
    recipe.widePorts.push_back(port.rule.names.front());
}

/// Widens all layers, and those ports whose own rounding spoils the result.
void RecipeSearch::findWidest(const MeasuredLayers &measured) {
  static constexpr double kShareOfPort = 1.0 / 3, kShareOfSuspect = 0.1,
                          kShareOfWeights = 1.0 / 4;
  const std::vector<PartAccuracy> &parts = best.trial.accuracy.parts;
  PrecisionFrontier frontier = makeFrontier(measured, Noise(parts.size(), 1));
  Recipe recipe = withLayers(best.recipe, frontier.getRules(frontier.size()));
  for (const Sensitivity &port : measured.ports)
    for (auto [noise, part] : llvm::zip_equal(port.activationNoise, parts))
      if (noise > kShareOfPort * getTolerance(part) ||
          (!minSqnrDb && part.hasManyTies && port.output == part.part.output))
        widenPort(recipe, port);
  widest = attempts.run(recipe);
  if (!widest)
    return;
  // The rounding of weights may have been drowned by that of activations.
  auto getShortfall = [&] { return getShortfallDb(widest->trial.accuracy); };
  // With less of it, fewer layers need 16 bits, if they have the choice.
  double spareDb = measured.widensCheapLayers ? 0 : toDb(kShareOfWeights);
  if (wantsAccuracy || getDbToAim(widest->trial.accuracy) > spareDb)
    tryMethod(*widest, Rule::Selector::Rounding);
  // The probes of the ports take few samples, and so may have missed a rare
  // decision. Of other noise they show the size, and a port whose rounding is
  // far below it would only gain what more samples give too.
  recipe = widest->recipe;
  for (const Sensitivity &port : measured.ports)
    for (auto [noise, part] : llvm::zip_equal(port.activationNoise, parts))
      if (minSqnrDb || part.part.isCounted() ||
          part.part.kind == OutputPart::Kind::Probabilities ||
          noise > kShareOfSuspect * getTolerance(part))
        widenPort(recipe, port);
  if (getShortfall() <= (minSqnrDb ? 0 : -kMarginDb) ||
      recipe.widePorts.size() == widest->recipe.widePorts.size())
    return;
  std::optional<Candidate> open = attempts.run(recipe);
  if (open && getGainDb(open->trial.accuracy, widest->trial.accuracy) >
                  (minSqnrDb ? 0 : kLeastWideGainDb))
    widest = std::move(open);
}

/// Returns the estimated cost of the mix that has become `best`, if one has. A
/// mix is tried only where it would cost less than `costToBeat`.
std::optional<double> RecipeSearch::walkFrontier(const MeasuredLayers &measured,
                                                 double costToBeat) {
  // The last of the noise takes the most cycles to remove.
  static constexpr double kShortOfWidestDb = 1;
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
  size_t trialsLeft = attempts.countLeft(start.recipe);
  FrontierSearch search(
      makeFrontier(spendsAccuracy()
                       ? keepNarrowInputs(measured, start.recipe.widePorts)
                       : measured,
                   getAllowed(start.trial.accuracy)),
      spendsAccuracy() ? std::clamp<size_t>(trialsLeft, 5, 10)
                       : std::clamp<size_t>(trialsLeft, minSqnrDb ? 3 : 1, 8),
      costToBeat);
  const PrecisionFrontier &frontier = search.getFrontier();
  if (spendsAccuracy() && !splitsOutliers)
    search.notePlain(getRelativeNoise(narrow.trial.accuracy));
  std::optional<double> cost;
  if (std::isinf(costToBeat)) {
    best = start;
    size_t count = widest ? frontier.size() : frontier.countStepsToPlain();
    cost = frontier.getCost(count);
    search.startFrom(count, getRelativeNoise(best.trial.accuracy));
  }
  auto propose = [&] {
    std::optional<size_t> count = search.propose();
    return !count && search.passOverCostlyStep() ? search.propose() : count;
  };
  while (std::optional<size_t> count = propose()) {
    std::optional<Candidate> next =
        attempts.run(withLayers(start.recipe, frontier.getRules(*count)));
    if (!next)
      break;
    Noise noise = getRelativeNoise(next->trial.accuracy);
    bool passes = search.record(*count, noise);
    if (passes) {
      best = std::move(*next);
      cost = frontier.getCost(*count);
    }
    // Trials vary by as much, so a still cheaper mix would pass only by luck.
    if (passes && !minSqnrDb && *llvm::max_element(noise) > fromDb(-kMarginDb))
      break;
  }
  return cost;
}

/// A margin guards against chance in the samples, but not at any price.
void RecipeSearch::findCheapestMix(const MeasuredLayers &measured) {
  static constexpr double kMostPrice = 0.1;
  std::optional<double> cost = walkFrontier(measured, INFINITY);
  auto isAmple = [&](const PartAccuracy &part) {
    return getMarginDb(part) > 2 * kLeastMarginDb;
  };
  if (!spendsAccuracy() || attempts.countLeft(best.recipe) == 0 ||
      llvm::none_of(best.trial.accuracy.parts, isAmple))
    return;
  double ample = std::exchange(mostMarginDb, kLeastMarginDb);
  if (!walkFrontier(measured, *cost - kMostPrice * double(measured.cycles)))
    mostMarginDb = ample;
}

/// The frontier's costs are estimates, and miss what the conversions in a mix
/// take. So Vela times it beside `other`, which may take a share of `slack`
/// longer.
LogicalResult RecipeSearch::preferIfAsFast(const Candidate &other,
                                           double slack) {
  std::array specs{best.recipe.addTo(spec), other.recipe.addTo(spec)};
  if (!session.vela || specs[0].quantRules == specs[1].quantRules)
    return success();
  auto start = [&](size_t index) {
    auto model =
        PreLoweredModel::create(source, specs[index], /*isRough=*/true);
    return model
               ? model->estimate({}, *session.vela, session.job, session.budget)
               : PendingCost();
  };
  Progress progress("Timing precisions", specs.size());
  Costs costs;
  if (failed(messages.check(
          estimateAll(specs.size(), start, progress).moveInto(costs))))
    return failure();
  if (costs[1] && (!costs[0] || double(costs[1]->cycles) <=
                                    (1 + slack) * double(costs[0]->cycles)))
    best = other;
  return success();
}

LogicalResult RecipeSearch::choosePrecisions() {
  bool isEnough = getDbToAim(best.trial.accuracy) <= 0;
  if (isEnough && !spendsAccuracy())
    return success();
  Recipe methods{best.recipe.equalizesStrongly,
                 best.recipe.compensatesRounding};
  Messages own;
  FailureOr<MeasuredLayers> measured =
      measureLayers(source, methods.addTo(spec), best.trial.accuracy,
                    spendsAccuracy() ? Latitude::Coarsen
                    : minSqnrDb      ? Latitude::Narrow
                                     : Latitude::Cautious,
                    session, own);
  if (failed(measured))
    return messages.fail(own);
  splitsOutliers = measured->splitsOutliers;
  llvm::erase_if(measured->layers, [&](const auto &layer) {
    return llvm::any_of(needed, [&](const Rule &rule) {
      return llvm::is_contained(rule.names, layer.rule.names.front());
    });
  });
  if (!isEnough) {
    findWidest(*measured);
    if (!widest)
      return success();
    if (spendsAccuracy() && getDbToAim(widest->trial.accuracy) > 0) {
      mostMarginDb = kLeastMarginDb;
      isEnough = getDbToAim(best.trial.accuracy) <= 0;
    }
  }
  if (isEnough) {
    widest.reset();
    findCheapestMix(*measured);
    return needed.empty() && best.recipe.widens() && measured->cycles > 0
               ? preferIfAsFast(narrow, 0)
               : success();
  }
  double before = getShortfallDb(best.trial.accuracy),
         after = getShortfallDb(widest->trial.accuracy);
  bool mends = before > -kMarginDb && after <= -kMarginDb;
  if (minSqnrDb && getDbToAim(widest->trial.accuracy) > 0) {
    best = after < before ? *widest : best;
    return success();
  }
  if (!mends && !spendsAccuracy() &&
      getGainDb(widest->trial.accuracy, best.trial.accuracy) < kLeastWideGainDb)
    return success();
  findCheapestMix(*measured);
  // A mix of few wide layers is surely faster, and any mix may need less SRAM.
  static constexpr double kNotWorthTheNoise = 0.02;
  bool isMostlyWide = 3 * best.recipe.countWide() > widest->recipe.countWide();
  return isMostlyWide && spec.goal != Goal::Sram
             ? preferIfAsFast(*widest, minSqnrDb ? 0 : kNotWorthTheNoise)
             : success();
}

LogicalResult RecipeSearch::run() {
  Messages own;
  FailureOr<Candidate> first = attempts.run(Recipe(), own);
  if (failed(first))
    return messages.fail(own);
  plain = std::move(*first);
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
  // Rounding gets its turn in 16 bits too. So a large model tries it here only
  // where it may be enough, or leave more to spend.
  static constexpr double kUsualGainDb = 2, kMostGainDb = 10, kEarlyShare = 0.2;
  double missingDb = getDbToAim(best.trial.accuracy);
  bool isQuick =
      attempts.countLeft({.compensatesRounding = true}, kEarlyShare) > 0;
  if (wantsAccuracy ||
      (spendsAccuracy() && (isQuick || missingDb < kUsualGainDb)) ||
      (isPoor && missingDb > 0 &&
       missingDb < (isQuick ? kMostGainDb : kUsualGainDb)))
    tryMethod(best, Rule::Selector::Rounding);
  if (!best.recipe.widens())
    narrow = best;
  if ((isPoor || minSqnrDb) && failed(choosePrecisions()))
    return failure();
  if (widest)
    gainOfWidestDb = getGainDb(widest->trial.accuracy, best.trial.accuracy);
  if (isPoor && !minSqnrDb)
    attempts.confirm(best);
  return success();
}

} // namespace mlir::armedge
