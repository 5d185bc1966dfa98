#include "armedge/Pipelines/CompileSpec.h"

namespace mlir::armedge {

static constexpr StringRef kGoalNames[] = {"", "accuracy", "cycles", "sram"};

StringRef getGoalName(Goal goal) { return kGoalNames[size_t(goal)]; }

/// `names` are in the order of the enum. Returns whether `text` is one of them.
template <typename Choice>
static bool findChoice(StringRef text, ArrayRef<StringRef> names,
                       Choice &choice) {
  size_t index = text.empty() ? 0 : llvm::find(names, text) - names.begin();
  if (index < names.size())
    choice = Choice(index);
  return index < names.size();
}

Error parseChoice(StringRef text, Goal &goal) {
  if (findChoice(text, kGoalNames, goal))
    return Error::success();
  return makeError("cannot optimize for '{0}'; use accuracy, cycles or sram",
                   text);
}

Error parseChoice(StringRef text, QuantReport &report) {
  if (findChoice(text, {"", "summary", "detail"}, report))
    return Error::success();
  return makeError("unknown quantization report '{0}'; use summary or detail",
                   text);
}

Error parseChoice(StringRef text, IoLayout &layout) {
  if (findChoice(text.lower(), {"nchw", "nhwc"}, layout))
    return Error::success();
  return makeError("unknown I/O layout '{0}'; use nchw or nhwc", text);
}

Expected<std::vector<Rule>> CompileSpec::parseRuleFlags() const {
  std::vector<Rule> rules;
  // Each flag is read by itself, so that a comment ends with it.
  for (const std::string &flag : quantRules) {
    auto more = parseRules(flag, "--quant-rule '" + flag + "'");
    if (!more)
      return more;
    llvm::append_range(rules, *more);
  }
  return rules;
}

Expected<std::vector<Rule>> CompileSpec::readRules() const {
  Expected<std::vector<Rule>> flags = parseRuleFlags();
  return flags ? gatherRules(quantConfig, *flags, scheme) : flags.takeError();
}

} // namespace mlir::armedge
