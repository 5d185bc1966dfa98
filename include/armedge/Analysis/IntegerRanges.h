// Bounds on the values of a function's integer tensors.

#ifndef ARMEDGE_ANALYSIS_INTEGERRANGES_H
#define ARMEDGE_ANALYSIS_INTEGERRANGES_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// Both ends are included. They are doubles so that nothing overflows.
struct Interval {
  static Interval within(double magnitude) { return {-magnitude, magnitude}; }
  static Interval of(const HostTensor &tensor);

  double getMagnitude() const { return std::max(-low, high); }
  Interval unite(Interval other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }

  double low;
  double high;
};

class IntegerRanges {
public:
  /// One sweep over `block`. `assume` bounds what comes from outside the
  /// integers: the block's arguments, and floats that are cast.
  IntegerRanges(Block &block, function_ref<Interval(Value)> assume);

  /// At most what the value's type can hold.
  Interval get(Value value) const;

private:
  std::optional<Interval> infer(Operation *op) const;

  DenseMap<Value, Interval> intervals;
};

} // namespace mlir::armedge

#endif // ARMEDGE_ANALYSIS_INTEGERRANGES_H
