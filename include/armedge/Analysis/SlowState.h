// Finds state that changes so little in a step that rounding would stop it.

#ifndef ARMEDGE_ANALYSIS_SLOWSTATE_H
#define ARMEDGE_ANALYSIS_SLOWSTATE_H

#include "armedge/Dialect/Ops.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::armedge {

/// On the argument of state that is too slow for 8 bits, a unit.
inline constexpr StringLiteral kSlowStateMark = "armedge.slow_state";

/// On the argument of slow state that has become an int32: the real number that
/// a count of 1 stands for.
inline constexpr StringLiteral kWideStateMark = "armedge.wide_state";

/// On the argument of an average that the samples are too few to settle: the
/// value that it tends to.
inline constexpr StringLiteral kSettledStateMark = "armedge.settled_state";

/// Tells how each tensor passes on the old value of one state.
class Retention {
public:
  /// A sum of tensors, each with a stored factor for every element of the sum.
  using Terms = llvm::MapVector<Value, std::vector<double>>;

  explicit Retention(BlockArgument old);

  /// The largest factor with which an element of the state reaches `value`
  /// through sums, stored factors and selections. It is 0 if none does.
  double get(Value value) const { return factors.lookup(value); }

  /// Whether it is rounded on the way, and not only selected.
  bool isComputed(Value value) const { return computed.contains(value); }

  /// Takes apart the sums and stored factors that pass the state on to `value`.
  /// Any other value is its own only term.
  Terms getTerms(Value value) const;

  /// Whether `op` only picks among its operands' elements, or reshapes them.
  static bool selects(Operation *op);

private:
  Terms combineTerms(Operation *op) const;

  DenseMap<Value, double> factors;
  DenseMap<Value, Terms> sums;
  DenseSet<Value> computed;
};

} // namespace mlir::armedge

#endif // ARMEDGE_ANALYSIS_SLOWSTATE_H
