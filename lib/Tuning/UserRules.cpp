#include "UserRules.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

Expected<std::vector<Rule>> readUserRules(const CompileSpec &spec) {
  std::vector<Rule> rules, more;
  if (!spec.quantConfig.empty())
    if (Error error = readRuleFile(spec.quantConfig).moveInto(rules))
      return error;
  std::string options = llvm::join(spec.quantRules, "\n");
  if (!spec.scheme.empty())
    options += "\nglobal = " + spec.scheme;
  if (Error error = parseRules(options, "rules").moveInto(more))
    return error;
  llvm::append_range(rules, more);
  return rules;
}

} // namespace mlir::armedge
