// The rules by which users choose how each layer is quantized.

#ifndef ARMEDGE_QUANTIZATION_RULES_H
#define ARMEDGE_QUANTIZATION_RULES_H

#include "armedge/Dialect/Scheme.h"

namespace mlir::armedge {

struct Rule {
  enum class Selector {
    Global,
    ModuleType,
    Module,
    Node,
    Operator,
    Weight,
    Io,
    Equalization,
    Rounding,
    Outliers
  };

  /// Whether it says how to calibrate, and so has no scheme.
  bool choosesMethod() const { return selector >= Selector::Equalization; }

  /// As a line of a rule file.
  std::string str() const;

  Selector selector = Selector::Global;
  std::vector<std::string> names;
  Scheme scheme;
  /// Where it was written, such as "rules.txt:3".
  std::string origin;
  /// Of a rule that chooses a method: that is the stronger one.
  bool isStrong = false;
};

StringRef getSelectorName(Rule::Selector selector);

/// Reads the format of docs/quantization.md. Errors start with `source` and the
/// number of the line.
Expected<std::vector<Rule>> parseRules(StringRef text, StringRef source);
/// All rules in the order in which they apply: those of the file at `path`,
/// then `more`, and then the global `scheme`. Either string may be empty.
Expected<std::vector<Rule>> gatherRules(StringRef path, ArrayRef<Rule> more,
                                        StringRef scheme);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_RULES_H
