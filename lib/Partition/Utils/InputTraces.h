// Follows a model's inputs through the ops that only move their elements, or
// scale and shift them by constants.

#ifndef ARMEDGE_PARTITION_UTILS_INPUTTRACES_H
#define ARMEDGE_PARTITION_UTILS_INPUTTRACES_H

#include "armedge/Analysis/Range.h"
#include "armedge/Dialect/Ops.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::armedge {

/// What each element of a tensor is, in terms of the inputs.
struct InputTrace {
  /// The element is `factor * x + offset`.
  struct Term {
    /// `x` is the element at `position` of the argument `input`.
    uint32_t input = 0, position = 0;
    double factor = 1, offset = 0;
    /// With one scale, `x` would be rounded to codes that span so much.
    double span = 0;
  };

  std::vector<Term> terms;
  /// The last op that scaled or shifted them, or null.
  Operation *arithmetic = nullptr;
  /// The uses that the trace does not follow.
  SmallVector<OpOperand *> ends;
};

/// What the samples showed of an input.
struct SeenInput {
  /// The finite extremes of each element.
  std::vector<Range> elements;
  bool isWhole = true;
};

class InputTraces {
public:
  /// Whether a trace from `inputs` would meet any arithmetic.
  static bool reachArithmetic(ArrayRef<BlockArgument> inputs);

  /// `seen` has an entry for each argument, up to the last of `inputs`.
  InputTraces(ArrayRef<BlockArgument> inputs, ArrayRef<SeenInput> seen);

  /// The values that `terms` took in the samples, and 0.
  Range getRange(ArrayRef<InputTrace::Term> terms) const;

  /// The operand that `op` scales or shifts, or null.
  static Value getScaledOperand(Operation *op);

  /// They are in the order of the graph.
  llvm::MapVector<Value, InputTrace> traces;

private:
  std::optional<InputTrace> follow(Operation *op) const;
  std::optional<InputTrace> followMovement(Operation *op) const;

  ArrayRef<SeenInput> seen;
};

} // namespace mlir::armedge

#endif // ARMEDGE_PARTITION_UTILS_INPUTTRACES_H
