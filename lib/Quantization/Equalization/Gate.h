// Writes an activation such as hardswish or SiLU as its argument times a gate.
// The argument can then be equalized, as long as the gate sees it unscaled.

#ifndef ARMEDGE_QUANTIZATION_EQUALIZATION_GATE_H
#define ARMEDGE_QUANTIZATION_EQUALIZATION_GATE_H

#include "armedge/Dialect/GraphBuilder.h"

namespace mlir::armedge {

/// `activation(x) = leaky_relu(x, slope) * gate(x)`, with a gate that is
/// bounded and has no jump.
struct Gate {
  /// The gate of `op`, if that is a function of one number which passes through
  /// 0 and ends as a straight line.
  static std::optional<Gate> of(Operation *op);

  /// Builds the activation's result, times the factors by which `raised`
  /// exceeds its `argument`.
  Value build(GraphBuilder &graph, Value raised, Value argument) const;

  Operation *activation;
  /// The activation's slope just below 0, over that just above. SELU has two.
  double slope;
  /// The activation is flat below this argument, which may be infinite.
  double floor;
};

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_EQUALIZATION_GATE_H
