// Recognizes the pieces from which a model writes out a larger op.

#ifndef ARMEDGE_LEGALIZATION_UTILS_MATCHERS_H
#define ARMEDGE_LEGALIZATION_UTILS_MATCHERS_H

#include "armedge/Dialect/GraphBuilder.h"

namespace mlir::armedge {

/// Looks through what only anticipates broadcasting, or relies on it: an
/// expand, and the leading axes that a reduction without `keepdim` drops.
Value skipBroadcast(Value value);

Shape getSizesAlong(Value value, ArrayRef<int64_t> axes);

// Each matcher returns the operand of what it names, or null, also for null.

template <typename OpT, typename Kind>
OpT match(Value value, Kind kind) {
  auto op = value ? value.getDefiningOp<OpT>() : nullptr;
  return op && op.getKind() == kind ? op : nullptr;
}

Value matchUnary(Value value, UnaryKind kind);
Value matchPower(Value value, double exponent);
Value matchRoot(Value value);
Value matchSquare(Value value);

/// `input * factor + offset`
struct AffineStep {
  /// Matches one op on floats whose other operand is a fixed, finite number.
  static std::optional<AffineStep> of(Value value);

  Value input;
  double factor = 1;
  double offset = 0;
};

/// `clamp(input, low, high)`
struct BoundStep {
  /// Matches a clamp, or a `max` or `min` with one fixed number, which may fill
  /// a tensor.
  static std::optional<BoundStep> of(Value value);

  Value input;
  double low, high;
};

/// The op that gives `value` by moving or picking elements of its first
/// operand, or else null. A function of each element commutes with it.
Operation *matchMove(Value value);

/// Builds `move` anew, on `input`.
Value repeatMove(Operation *move, Value input, GraphBuilder &graph);

/// The moves, affine steps and clamps that lead from `source` to a value.
struct ScalarChain {
  static ScalarChain endingIn(Value value);

  /// These two build the chain anew, so that its steps can join one table.
  Value repeatMoves(Value input, GraphBuilder &graph) const;
  Value repeatSteps(Value input, GraphBuilder &graph) const;

  Value source;
  /// In both lists, the op nearest to the source comes last.
  SmallVector<Operation *> moves, steps;
};

} // namespace mlir::armedge

#endif // ARMEDGE_LEGALIZATION_UTILS_MATCHERS_H
