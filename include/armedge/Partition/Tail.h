// The tail of a model: its selections, and what had better share the CPU with
// them.

#ifndef ARMEDGE_PARTITION_TAIL_H
#define ARMEDGE_PARTITION_TAIL_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

class Tail {
public:
  /// The selections, the ops that are marked as part of a tail, and those after
  /// them that the NPU would run no faster.
  explicit Tail(func::FuncOp function);

  /// Adds the ops ahead that serve only the tail, and that would round unlike
  /// numbers to one scale. This has a use only before they are quantized.
  void addPreparation();

  bool empty() const { return ops.empty(); }
  bool contains(Operation *op) const { return ops.contains(op); }

  /// Keeps `op` in float and on the CPU. Returns whether that is news.
  static bool mark(Operation *op);

private:
  Block &body;
  DenseSet<Operation *> ops;
};

} // namespace mlir::armedge

#endif // ARMEDGE_PARTITION_TAIL_H
