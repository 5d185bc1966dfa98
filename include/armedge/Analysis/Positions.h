// Finds the integers that count or locate, and how far they can go. Samples
// show only the start of a sequence, so they must not bound these.

#ifndef ARMEDGE_ANALYSIS_POSITIONS_H
#define ARMEDGE_ANALYSIS_POSITIONS_H

#include "armedge/Analysis/IntegerRanges.h"

namespace mlir::armedge {

/// On a cast of a position to float, or on a look-up by one in a stored table:
/// the position's two bounds, as an `array<i64>`. A condition on positions has
/// 0 and 1, on its cast or on the `where` that it decides.
inline constexpr StringLiteral kPositionMark = "armedge.position";

/// What samples show of a function's integer inputs.
struct IntegerInputs {
  /// Reads nothing if `samplesPath` is empty, or if no input `isWanted`.
  static Expected<IntegerInputs> read(func::FuncOp function,
                                      StringRef samplesPath,
                                      function_ref<bool(Value)> isWanted);

  DenseMap<Value, IntegerRange> ranges;
  /// These inputs rise by the same amount from most samples to the next.
  DenseSet<Value> counting;
};

/// A position is an index, a counter, or what is computed from one.
class Positions {
public:
  /// A tensor with more elements is data, such as an image.
  static constexpr int64_t kMaxElements = 1 << 12;

  /// An input whose samples are never negative is taken to stay so.
  static Expected<Positions> find(func::FuncOp function, StringRef samplesPath);

  bool contains(Value value) const { return positions.contains(value); }

  /// Whether `value` is a position that runs through a sequence. An index that
  /// may as well be a token is not.
  bool isSequential(Value value) const { return sequential.contains(value); }

  /// The range of any integer. A side that nothing bounds lies very far out.
  IntegerRange getRange(Value value) const { return ranges.get(value); }

  /// The result is empty unless the graph bounds both sides.
  std::optional<IntegerRange> getBounds(Value value) const;

private:
  Positions(func::FuncOp function, const IntegerInputs &inputs);

  /// These assume different sizes of what is unbounded, so that a range on
  /// which they agree does not depend on that.
  IntegerRanges ranges, closerRanges;
  DenseSet<Value> positions, sequential;
};

/// Whether `value` is a tensor of integers that could be a position.
bool mayBePosition(Value value);

/// Whether each element of the result of `op` is one of its operands' elements,
/// at a place that their values do not decide.
bool onlyRearranges(Operation *op);

/// Whether each element of the result of `op` follows from those in the same
/// place of its broadcast operands.
bool worksByElement(Operation *op);

} // namespace mlir::armedge

#endif // ARMEDGE_ANALYSIS_POSITIONS_H
