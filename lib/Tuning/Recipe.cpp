#include "Recipe.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::armedge {

using Selector = Rule::Selector;

std::vector<Rule> readSoundRules(const CompileSpec &spec) {
  return llvm::expectedToStdOptional(spec.readRules())
      .value_or(std::vector<Rule>());
}

std::optional<Rule> findRule(const CompileSpec &spec, Selector selector) {
  std::optional<Rule> found;
  for (const Rule &rule : readSoundRules(spec))
    if (rule.selector == selector)
      found = rule;
  return found;
}

std::vector<Rule> Recipe::listRules() const {
  std::vector<Rule> rules;
  if (equalizesStrongly)
    rules.push_back({.selector = Selector::Equalization, .isStrong = true});
  if (compensatesRounding)
    rules.push_back({.selector = Selector::Rounding, .isStrong = true});
  if (splitsOutliers)
    rules.push_back({.selector = Selector::Outliers, .isStrong = true});
  if (!widens())
    return rules;
  llvm::append_range(rules, layers);
  Rule narrow{Selector::Io, {}, global}, wide{Selector::Io, widePorts, global};
  wide.scheme.activationBits = 16;
  llvm::copy_if(ports, std::back_inserter(narrow.names),
                [&](const std::string &name) {
                  return !llvm::is_contained(widePorts, name);
                });
  for (const Rule &rule : {narrow, wide})
    if (!rule.names.empty())
      rules.push_back(rule);
  return rules;
}

CompileSpec Recipe::addTo(CompileSpec spec) const {
  for (const Rule &rule : listRules())
    spec.quantRules.push_back(rule.str());
  return spec;
}

Expected<std::string> Recipe::writeFile(const CompileSpec &spec,
                                        StringRef reason) const {
  Expected<std::vector<Rule>> own = spec.readRules();
  if (!own)
    return own.takeError();
  std::string text;
  for (const Rule &rule : *own)
    text += rule.str() + "\n";
  text += "# Chosen " + reason.str() +
          ". Pass this file to --quant-config for the same binary, with no "
          "search.\n";
  std::vector<Rule> chosen = listRules();
  for (Selector selector :
       {Selector::Rounding, Selector::Equalization, Selector::Global})
    if (!llvm::is_contained(llvm::map_range(llvm::concat<Rule>(*own, chosen),
                                            std::mem_fn(&Rule::selector)),
                            selector))
      chosen.insert(chosen.begin(), {selector, {}, global});
  for (const Rule &rule : chosen)
    text += rule.str() + "\n";
  return text;
}

size_t Recipe::countNodes(function_ref<bool(const Scheme &)> matches) const {
  llvm::StringMap<Scheme> schemes;
  for (const Rule &rule : layers)
    for (const std::string &name : rule.names)
      schemes[name] = rule.scheme;
  return llvm::count_if(schemes,
                        [&](auto &entry) { return matches(entry.second); });
}

size_t Recipe::countWide() const {
  return countNodes([&](const Scheme &scheme) {
    return scheme.activationBits > global.activationBits;
  });
}

std::vector<std::string> Recipe::describe() const {
  std::vector<std::string> steps;
  if (equalizesStrongly)
    steps.emplace_back("strong equalization");
  if (compensatesRounding)
    steps.emplace_back("compensated rounding");
  if (splitsOutliers)
    steps.emplace_back("outliers apart");
  size_t coarse = countNodes([&](const Scheme &scheme) {
    return scheme.step != global.step || scheme.perChannel != global.perChannel;
  });
  size_t sparse = countNodes(
      [&](const Scheme &scheme) { return scheme.isSparse != global.isSparse; });
  size_t factored = countNodes(
      [&](const Scheme &scheme) { return scheme.rank != global.rank; });
  for (auto [count, what] : {std::pair{countWide(), "16 bits"},
                             {coarse, "coarser weights"},
                             {sparse, "sparse weights"},
                             {factored, "low rank"}})
    if (count > 0)
      steps.push_back(llvm::formatv("{0} in {1} node{2}", what, count,
                                    count > 1 ? "s" : ""));
  if (!widePorts.empty())
    steps.push_back("16 bits for '" + llvm::join(widePorts, "', '") + "'");
  return steps;
}

} // namespace mlir::armedge
