// Bounds on the values of a function's integer tensors.
//
// MLIR's InferIntRangeInterface does not serve here. It holds a range in the
// bits of an integer type and gives a float none, whereas these ops mix widths,
// and take floats as operands and bounds. Its solver also runs to a fixed
// point, where narrowing repeats one sweep under many assumptions.

#ifndef ARMEDGE_ANALYSIS_INTEGERRANGES_H
#define ARMEDGE_ANALYSIS_INTEGERRANGES_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// On the argument of an integer input, an `array<f64>`: the least and the most
/// that it can be before a cast of it to quantized floats saturates.
inline constexpr StringLiteral kReachMark = "armedge.reach";

/// Both ends are included. They are doubles so that nothing overflows.
struct IntegerRange {
  static IntegerRange within(double magnitude) {
    return {-magnitude, magnitude};
  }
  static IntegerRange of(const HostTensor &tensor);

  double getMagnitude() const { return std::max(-low, high); }
  IntegerRange unite(IntegerRange other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }
  /// Ranges that do not meet give the nearest end of `other`.
  IntegerRange clampTo(IntegerRange other) const {
    return {std::clamp(low, other.low, other.high),
            std::clamp(high, other.low, other.high)};
  }
  bool contains(IntegerRange other) const {
    return low <= other.low && other.high <= high;
  }
  double count() const { return high - low + 1; }
  bool operator==(const IntegerRange &) const = default;

  double low;
  double high;
};

/// Ranges within which all elements of some integer tensors must lie.
using IntegerLimits = DenseMap<Value, IntegerRange>;

/// Adds what `limits` demand of the values from which theirs are computed.
void propagateLimits(Block &block, IntegerLimits &limits);

/// The limits that hold whenever no index of `block` is out of range.
IntegerLimits findIndexLimits(Block &block);

class IntegerRanges {
public:
  /// Sweeps over `block` once. `assume` bounds what comes from outside the
  /// integers: the block's arguments, and floats that are cast.
  IntegerRanges(Block &block, function_ref<IntegerRange(Value)> assume,
                IntegerLimits limits = IntegerLimits());

  /// The result is at most what the value's type can hold.
  IntegerRange get(Value value) const;

  /// These two repeat a part of the sweep under another assumption.
  void set(Value value, IntegerRange range);
  void update(Operation *op);

private:
  std::optional<IntegerRange> infer(Operation *op) const;

  IntegerLimits limits;
  DenseMap<Value, IntegerRange> ranges;
};

} // namespace mlir::armedge

#endif // ARMEDGE_ANALYSIS_INTEGERRANGES_H
