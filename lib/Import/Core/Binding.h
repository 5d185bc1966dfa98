// Which tensors share memory, so that a write in place reaches them all.

#ifndef ARMEDGE_IMPORT_CORE_BINDING_H
#define ARMEDGE_IMPORT_CORE_BINDING_H

#include "armedge/Dialect/GraphBuilder.h"

namespace mlir::armedge {

/// What a name of the exported graph stands for: a view, perhaps the trivial
/// one, of some memory. Copies of a binding share that memory.
///
/// A view needs no description of its own: it is the chain of ops, each on its
/// first operand, that leads from the memory's value to the view's.
class Binding {
public:
  /// A value with memory of its own.
  explicit Binding(Value value)
      : memory(std::make_shared<Value>(value)), base(value), value(value) {}

  /// `view` was computed from this binding's present value.
  Binding makeView(Value view) const;

  /// The value as of the last `refresh` or `write`.
  Value getValue() const { return value; }

  /// The whole of the memory, with every write so far.
  Value getMemory() const { return *memory; }

  /// Catches up with writes through other views. Fails if it cannot follow.
  LogicalResult refresh(OpBuilder &builder);

  /// Overwrites the view, which must be fresh. Fails if it cannot follow.
  LogicalResult write(GraphBuilder &graph, Value newValue);

private:
  /// The ops from `value` back to `base`.
  FailureOr<SmallVector<Operation *>> getChain() const;

  std::shared_ptr<Value> memory;
  /// The value that the memory had when `value` was computed.
  Value base;
  Value value;
};

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_CORE_BINDING_H
