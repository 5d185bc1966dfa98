// Shows calibration the positions that its samples do not reach.

#ifndef ARMEDGE_QUANTIZATION_RANGES_POSITIONSWEEP_H
#define ARMEDGE_QUANTIZATION_RANGES_POSITIONSWEEP_H

#include "Ranges/Measurements.h"

namespace mlir::armedge {

/// Computes again, at other positions, the tensors that a position enters
/// directly: its own functions, and the sums and products of these with a
/// sample's data, such as rotated keys and the cache that takes them. Later
/// layers mix positions, and are left to the samples.
class PositionSweep {
public:
  PositionSweep(func::FuncOp function, size_t numSamples);

  bool watches(Value value) const { return operands.contains(value); }

  /// The samples must come in their order.
  void see(Value value, const HostTensor &tensor);

  /// Adds the tensors at the positions that no sample had to `measurements`.
  Error run(Measurements &measurements) const;

private:
  struct Operand {
    /// Only one in `stride` of the samples is kept.
    std::vector<HostTensor> kept;
    size_t numSeen = 0;
    /// These are the least and the most that each element of a position was.
    std::vector<Range> seen;
  };

  /// The position of the marked `op` at this `share` of the way through those
  /// that no sample had. It is null if there are none.
  HostTensor choosePosition(Operation *op, double share) const;

  SmallVector<Operation *> ops;
  /// The result of each maps to whether it depends on more than positions.
  DenseMap<Value, bool> swept;
  /// These are all that `ops` read and do not compute.
  DenseMap<Value, Operand> operands;
  DenseSet<Value> positions;
  size_t stride = 1;
};

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_RANGES_POSITIONSWEEP_H
