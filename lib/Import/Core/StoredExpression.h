// Values that follow from stored tensors alone, for operators that need them
// while they are built.

#ifndef ARMEDGE_IMPORT_CORE_STOREDEXPRESSION_H
#define ARMEDGE_IMPORT_CORE_STOREDEXPRESSION_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

class StoredExpression {
public:
  /// Fails if `value` depends on an input, on state or on a dynamic size, or if
  /// it would take too much memory to compute.
  static std::optional<StoredExpression> of(Value value);

  /// The data of `value`, or null unless it is such an expression.
  static HostTensor evaluate(Value value);

  /// The stored tensors that it reads.
  ArrayRef<Value> getSources() const { return sources; }
  /// The name of a trainable tensor that it follows from, or null.
  StringAttr findTrainable() const;

private:
  /// Producers come first.
  SmallVector<Operation *> ops;
  SmallVector<Value> sources;
};

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_CORE_STOREDEXPRESSION_H
