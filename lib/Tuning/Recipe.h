// What a search adds to the user's rules.

#ifndef ARMEDGE_TUNING_RECIPE_H
#define ARMEDGE_TUNING_RECIPE_H

#include "armedge/Pipelines/CompileSpec.h"
#include "armedge/Quantization/Rules.h"

namespace mlir::armedge {

struct Recipe {
  bool widens() const { return !layers.empty() || !widePorts.empty(); }

  /// `spec` with these rules after its own.
  CompileSpec addTo(CompileSpec spec) const;

  /// The same rules as a file, which leaves no choice open. `reason` completes
  /// "Chosen ...".
  Expected<std::string> writeFile(const CompileSpec &spec,
                                  StringRef reason) const;

  /// A few words for each remedy.
  std::vector<std::string> describe() const;

  size_t countNodes(function_ref<bool(const Scheme &)> matches) const;
  size_t countWide() const;

  bool equalizesStrongly = false;
  bool compensatesRounding = false;
  bool splitsOutliers = false;
  /// Rules for nodes and weights, of which the last wins.
  std::vector<Rule> layers;
  /// The 8-bit inputs and outputs that no rule of the user's names. Those that
  /// are not among `widePorts` keep their width, whatever their layers get.
  std::vector<std::string> ports, widePorts;
  /// The scheme of whatever no rule names.
  Scheme global;

private:
  std::vector<Rule> listRules() const;
};

/// The user's rules. Empty if one is unsound, which the compile will tell.
std::vector<Rule> readSoundRules(const CompileSpec &spec);

/// The last of those with this selector, if there is one.
std::optional<Rule> findRule(const CompileSpec &spec, Rule::Selector selector);

} // namespace mlir::armedge

#endif // ARMEDGE_TUNING_RECIPE_H
