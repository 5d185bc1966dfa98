#include "Attempts.h"
#include "armedge/Analysis/Work.h"

namespace mlir::armedge {

double Attempts::getWork(const Recipe &recipe) const {
  return trials.work.plain +
         (recipe.compensatesRounding ? trials.work.ofCompensation : 0);
}

FailureOr<Candidate> Attempts::run(const Recipe &recipe, Messages &messages) {
  CompileSpec tried = recipe.addTo(spec);
  if (auto found = known.find(tried.quantRules); found != known.end())
    return Candidate{recipe, found->second};
  spent += getWork(recipe);
  FailureOr<Trial> trial = trials.run(tried, /*moreFolds=*/0, messages);
  if (failed(trial))
    return failure();
  known[tried.quantRules] = *trial;
  return Candidate{recipe, std::move(*trial)};
}

std::optional<Candidate> Attempts::run(const Recipe &recipe) {
  Messages unheard;
  return run(recipe, unheard);
}

size_t Attempts::countLeft(const Recipe &recipe, double share) const {
  static constexpr double kBudgetsOfSearch = 125;
  return countAffordable(getWork(recipe), 0, INT32_MAX,
                         share * kBudgetsOfSearch - spent / kWorkBudget);
}

void Attempts::confirm(Candidate &candidate) {
  size_t folds = countLeft(candidate.recipe);
  if (folds == 0)
    return;
  Messages unheard;
  FailureOr<Trial> more =
      trials.run(candidate.recipe.addTo(spec), folds, unheard);
  if (succeeded(more))
    candidate.trial.accuracy.pool(more->accuracy);
}

} // namespace mlir::armedge
