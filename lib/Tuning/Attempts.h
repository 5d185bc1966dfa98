// Runs the trials of a search, and counts what they cost.

#ifndef ARMEDGE_TUNING_ATTEMPTS_H
#define ARMEDGE_TUNING_ATTEMPTS_H

#include "Recipe.h"
#include "armedge/Tuning/ChooseRecipe.h"

namespace mlir::armedge {

struct Candidate {
  Recipe recipe;
  Trial trial;
};

class Attempts {
public:
  /// `spec` is the plain one.
  Attempts(const CompileSpec &spec, Trials trials)
      : spec(spec), trials(trials) {}

  FailureOr<Candidate> run(const Recipe &recipe, Messages &messages);

  /// Nothing is told of a recipe that fails to compile.
  std::optional<Candidate> run(const Recipe &recipe);

  /// How many more trials like `recipe` leave the search its `share` of about
  /// half a minute on two cores.
  size_t countLeft(const Recipe &recipe, double share = 1) const;

  /// A search picks what suits its samples. This adds others to the figures of
  /// `candidate`, as far as there is time.
  void confirm(Candidate &candidate);

private:
  double getWork(const Recipe &recipe) const;

  CompileSpec spec;
  Trials trials;
  double spent = 0;
  /// By the rules of their specs.
  std::map<std::vector<std::string>, Trial> known;
};

} // namespace mlir::armedge

#endif // ARMEDGE_TUNING_ATTEMPTS_H
