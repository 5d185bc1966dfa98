// The tail of a model: its selections, and what had better share the CPU with
// them.

#ifndef ARMEDGE_PARTITION_TAIL_H
#define ARMEDGE_PARTITION_TAIL_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

bool onlyPicksElements(Operation *op);
bool castsIntegersToFloat(Operation *op);
/// Whether `op` would round several tensors to one scale on the NPU.
bool joinsFloats(Operation *op);
bool readsAnyOf(Operation &op, const DenseSet<Operation *> &ops);

class Tail {
public:
  /// The selections, the sorts that lead to one, the ops that are marked as
  /// part of a tail, and those after them that the NPU would run no faster.
  explicit Tail(func::FuncOp function);

  /// Adds the ops that would round unlike numbers to one scale: those ahead
  /// that serve only the tail, and the joins of its outputs. This has a use
  /// only before they are quantized.
  void addPreparation();

  bool empty() const { return ops.empty(); }
  bool contains(Operation *op) const { return ops.contains(op); }

  /// Keeps `op` in float and on the CPU. Returns whether that is news.
  static bool mark(Operation *op);

private:
  void addLastJoins();

  Block &body;
  DenseSet<Operation *> ops;
};

} // namespace mlir::armedge

#endif // ARMEDGE_PARTITION_TAIL_H
