// Finds the cheapest way to quantize a model that keeps its results.

#ifndef ARMEDGE_TUNING_CHOOSERECIPE_H
#define ARMEDGE_TUNING_CHOOSERECIPE_H

#include "armedge/Measure/Accuracy.h"
#include "armedge/Measure/Sensitivity.h"
#include "armedge/Pipelines/Pipelines.h"
#include "armedge/Vela/VelaSession.h"

namespace mlir::armedge {

/// What quantizing by one spec comes to, on samples that it has not seen.
struct Trial {
  Accuracy accuracy;
  /// The inputs and then the outputs.
  std::vector<Port> ports;
  OpenWidths open;
};

/// About what a trial costs the host, and what compensated rounding adds.
struct TrialWork {
  double plain = 0, ofCompensation = 0;
};

struct Trials {
  /// With `moreFolds`, judges on up to so many other shares of the samples, and
  /// fails in silence if none is left.
  function_ref<FailureOr<Trial>(const CompileSpec &, size_t moreFolds,
                                Messages &)>
      run;
  TrialWork work;
};

struct RecipeChoice {
  CompileSpec spec;
  Accuracy accuracy;
  /// What `spec` has gained, in words. Empty if it is the plain one.
  std::vector<std::string> steps;
  double plainDb = 0;
  /// All rules of `spec`, the user's too, as a file for `--quant-config`. Empty
  /// if there is nothing to repeat.
  std::string ruleFile;
  /// What to tell with this choice, such as a port that it has widened.
  std::vector<std::string> warnings;
  /// What limits a poor result, or may help it.
  std::string remedy;
  /// Whether the user has left it to the compiler to keep the result.
  bool isCompilersOwn = false;
};

/// `spec` without any remedy that a search would have to confirm.
CompileSpec getPlainSpec(CompileSpec spec);

/// Whether the user has left the precisions of `source` to the compiler.
bool leavesSchemeOpen(const OwnedModule &source, const CompileSpec &spec);

/// Tries stronger equalization, compensated rounding and 16 bits, as far as the
/// spec and `minSqnrDb` call for them. Where the first choice has 16 bits that
/// the user did not ask for, a second has none, for a budget that needs that.
FailureOr<std::vector<RecipeChoice>>
chooseRecipe(const OwnedModule &source, const CompileSpec &spec,
             std::optional<double> minSqnrDb, const VelaSession &session,
             Trials trials, Messages &messages);

} // namespace mlir::armedge

#endif // ARMEDGE_TUNING_CHOOSERECIPE_H
