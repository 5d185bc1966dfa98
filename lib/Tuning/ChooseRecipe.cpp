#include "armedge/Tuning/ChooseRecipe.h"
#include "RecipeSearch.h"
#include "armedge/Dialect/Ops.h"
#include "llvm/ADT/StringExtras.h"
#include <cmath>

namespace mlir::armedge {

CompileSpec getPlainSpec(CompileSpec spec) {
  if (spec.goal == Goal::Accuracy)
    spec.goal = Goal::None;
  return spec;
}

bool leavesSchemeOpen(const OwnedModule &source, const CompileSpec &spec) {
  ModuleOp module = *source.module;
  bool bringsScales =
      module.walk([](DequantizeOp) { return WalkResult::interrupt(); })
          .wasInterrupted();
  return getStage(module) == Stage::Imported && !bringsScales &&
         llvm::cantFail(findTarget(spec.target)).isQuantized() &&
         !findRule(spec, Rule::Selector::Global);
}

static bool coarsensWeights(const Scheme &scheme) {
  return scheme != Scheme{.activationBits = scheme.activationBits};
}

namespace {
/// Puts what a search has found into words.
struct Reporter {
  FailureOr<std::vector<RecipeChoice>> run() {
    if (minSqnrDb && getReachedDb() < *minSqnrDb)
      return messages.check(explainFailure());
    std::vector<RecipeChoice> choices(1);
    if (failed(describe(search.best, choices[0])))
      return failure();
    if (minSqnrDb)
      warnOfSlimMargin(choices[0]);
    else if (choices[0].accuracy.isPoor())
      findRemedy(choices[0]);
    if (minSqnrDb || !search.best.recipe.widens())
      return choices;
    if (failed(describe(search.narrow, choices.emplace_back())))
      return failure();
    choices[1].remedy = llvm::formatv(
        "16 bits would give {0:f1} dB, but exceed the budget; raise it",
        choices[0].accuracy.getWorstDb());
    return choices;
  }

  LogicalResult describe(const Candidate &candidate, RecipeChoice &choice) {
    const Recipe &recipe = candidate.recipe;
    // `--io-type` has the last word on a port.
    Recipe told = recipe;
    told.widePorts = findWidenedPorts(candidate);
    choice = {.spec = recipe.addTo(getPlainSpec(spec)),
              .accuracy = candidate.trial.accuracy,
              .steps = told.describe(),
              .plainDb = search.plain.trial.accuracy.getWorstDb(),
              .isCompilersOwn = !minSqnrDb && leavesSchemeOpen(source, spec)};
    if (choice.steps.empty() && recipe.widens())
      choice.steps.emplace_back("16 bits beside the inputs and outputs");
    warnOfWidenedPorts(told.widePorts, choice);
    if (choice.steps.empty() && !minSqnrDb)
      return success();
    std::string reason =
        minSqnrDb ? llvm::formatv("by --min-sqnr {0:f1}", *minSqnrDb).str()
                  : "to keep the model's results";
    return messages.check(
        recipe.writeFile(spec, reason).moveInto(choice.ruleFile));
  }

  std::vector<std::string> findWidenedPorts(const Candidate &candidate) const {
    std::vector<std::string> names;
    for (auto [now, then] :
         llvm::zip_equal(candidate.trial.ports, search.plain.trial.ports))
      if (now.dtype != then.dtype)
        names.push_back(now.name);
    return names;
  }

  /// The firmware must then hand over other buffers, which is easy to miss.
  void warnOfWidenedPorts(ArrayRef<std::string> names, RecipeChoice &choice) {
    if (names.empty())
      return;
    bool isOne = names.size() == 1;
    StringRef reason = search.plain.trial.open.reason;
    choice.warnings.push_back(llvm::formatv(
        "'{0}' {1} int16, since {2}; the firmware must {3} so, or else pass "
        "--io-type int8",
        llvm::join(names, "', '"), isOne ? "is" : "are",
        search.plain.trial.open.neededPorts.empty()
            ? "8 bits would lose the result"
            : reason,
        isOne ? "treat it" : "treat them"));
  }

  /// Indices and decisions have no SQNR to ask for.
  double getReachedDb() const {
    Accuracy accuracy = search.best.trial.accuracy;
    llvm::erase_if(accuracy.parts, [](const PartAccuracy &measured) {
      return measured.part.isCounted();
    });
    return accuracy.getWorstDb();
  }

  void warnOfSlimMargin(RecipeChoice &choice) {
    auto isSlim = [&](const PartAccuracy &part) {
      double marginDb =
          std::min(search.getMarginDb(part), RecipeSearch::kMarginDb);
      return !part.part.isCounted() &&
             -10 * std::log10(part.noise) < *minSqnrDb + marginDb;
    };
    if (llvm::any_of(search.best.trial.accuracy.parts, isSlim))
      choice.warnings.push_back(
          llvm::formatv("the best SQNR within reach is {0:f1} dB, which leaves "
                        "little margin for data other than the samples",
                        getReachedDb()));
  }

  /// What the model reaches without the user's rules and I/O types, if those
  /// hold it back.
  std::optional<double> measureUnbound() {
    bool hasRules = llvm::any_of(readSoundRules(spec), [](const Rule &rule) {
      return rule.selector != Rule::Selector::Global ||
             coarsensWeights(rule.scheme);
    });
    if (!hasRules && spec.ioTypes.empty())
      return std::nullopt;
    CompileSpec unbound = getPlainSpec(spec);
    unbound.quantConfig = "";
    unbound.quantRules = unbound.ioTypes = {};
    unbound.scheme = "a16w8";
    const Recipe &best = search.best.recipe;
    std::optional<Candidate> free =
        Attempts(unbound, trials)
            .run({best.equalizesStrongly, best.compensatesRounding});
    if (!free ||
        search.getGainDb(free->trial.accuracy, search.best.trial.accuracy) <
            RecipeSearch::kLeastWideGainDb)
      return std::nullopt;
    return free->trial.accuracy.getWorstDb();
  }

  std::string blameUser(double unboundDb) const {
    bool hasRules = !readSoundRules(spec).empty();
    return llvm::formatv("a16w8 gives {0:f1} dB without your {1}{2}{3}",
                         unboundDb, hasRules ? "rules" : "",
                         hasRules && !spec.ioTypes.empty() ? " and " : "",
                         spec.ioTypes.empty() ? "" : "--io-type");
  }

  Error explainFailure() {
    double bestDb = std::floor(10 * getReachedDb()) / 10;
    std::optional<double> unboundDb = measureUnbound();
    return makeError(
        "cannot reach an SQNR of {0:f1} dB: the most that the worst output can "
        "have is {1:f1} dB{2}; {3}",
        *minSqnrDb, bestDb, unboundDb ? ", while " + blameUser(*unboundDb) : "",
        bestDb > 0 ? "ask for no more than that"
                   : "leave out --min-sqnr to see which layers lose it");
  }

  std::string adviseOnUsersScheme() const {
    if (getStage(*source.module) >= Stage::Annotated)
      return "prepare the model with more bits for the layers that need them";
    std::optional<Rule> global = findRule(spec, Rule::Selector::Global);
    if (!global)
      return "quantize the model again, with more bits for the layers that "
             "need them";
    if (global->scheme.activationBits < 16 || coarsensWeights(global->scheme))
      return llvm::formatv(
          "leave out {0}, so that the compiler chooses the precisions",
          spec.scheme.empty() ? "the global rule" : "--scheme");
    bool hasWeights =
        source.module.get()
            .walk([](WeightedOpInterface) { return WalkResult::interrupt(); })
            .wasInterrupted();
    if (!hasWeights)
      return "change the layers that cause it";
    return spec.goal == Goal::Accuracy ||
                   findRule(spec, Rule::Selector::Rounding)
               ? kAdviceToTrain.str()
               : "if weights cause it, try --optimize accuracy; or else " +
                     kAdviceToTrain.str();
  }

  void findRemedy(RecipeChoice &choice) {
    if (!choice.isCompilersOwn) {
      choice.remedy = adviseOnUsersScheme();
    } else if (std::optional<double> unboundDb = measureUnbound()) {
      choice.remedy = blameUser(*unboundDb);
      choice.isCompilersOwn = false;
    } else if (std::optional<double> db = search.gainOfWidestDb) {
      choice.remedy =
          *db < 0.1
              ? "more bits for activations gain nothing, so " +
                    kAdviceToTrain.str()
              : llvm::formatv("16 bits everywhere gain only {0:f1} dB, so {1}",
                              *db, kAdviceToTrain)
                    .str();
    } else {
      choice.remedy = kAdviceToTrain;
    }
  }

  static constexpr StringLiteral kAdviceToTrain =
      "change the layers that cause it, or train with quantization";

  const RecipeSearch &search;
  const OwnedModule &source;
  const CompileSpec &spec;
  std::optional<double> minSqnrDb;
  Trials trials;
  Messages &messages;
};
} // namespace

FailureOr<std::vector<RecipeChoice>>
chooseRecipe(const OwnedModule &source, const CompileSpec &spec,
             std::optional<double> minSqnrDb, const VelaSession &session,
             Trials trials, Messages &messages) {
  RecipeSearch search(source, spec, minSqnrDb, session, trials, messages);
  if (failed(search.run()))
    return failure();
  return Reporter{search, source, spec, minSqnrDb, trials, messages}.run();
}

} // namespace mlir::armedge
