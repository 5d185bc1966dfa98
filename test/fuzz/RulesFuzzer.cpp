#include "Fuzzers.h"
#include "armedge/Quantization/Rules.h"

namespace mlir::armedge::fuzz {

void fuzzRules(StringRef input) {
  Expected<std::vector<Rule>> rules = parseRules(input, "rules.txt");
  if (!isOk(rules))
    return;
  // The driver prints rules into the pipeline, and into quant-rules.txt.
  for (const Rule &rule : *rules) {
    Expected<std::vector<Rule>> again = parseRules(rule.str(), "printed");
    require(isOk(again) && again->size() == 1 &&
                again->front().selector == rule.selector &&
                again->front().names == rule.names &&
                again->front().scheme == rule.scheme,
            "a printed rule reads back as itself");
  }
}

} // namespace mlir::armedge::fuzz
