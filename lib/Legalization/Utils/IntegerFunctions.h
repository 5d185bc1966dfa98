// Finds and computes the tensors that follow from one integer tensor and from
// stored ones alone.

#ifndef ARMEDGE_LEGALIZATION_UTILS_INTEGERFUNCTIONS_H
#define ARMEDGE_LEGALIZATION_UTILS_INTEGERFUNCTIONS_H

#include "armedge/Dialect/Ops.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::armedge {

/// A tensor of which each element follows from one element of the source.
struct IntegerFunction {
  /// The tensor has the shape `[outer, elements of the source, inner]` but for
  /// a reshape. Both are 0 if its elements lie in some other order.
  int64_t outer = 0, inner = 0;
  bool isLinear = true;
  /// Whether some op on the way repeats itself, as a sine does.
  bool oscillates = false;
  /// For each element, the number of that of the source, or -1 for none.
  HostTensor owners;
};

class IntegerFunctions {
public:
  using Tensors = DenseMap<Value, HostTensor>;

  /// Follows the casts of `source` to float through the ops that `admits`.
  IntegerFunctions(
      Value source,
      function_ref<bool(Operation *, const IntegerFunction &)> admits);

  /// All functions, where each element of the source is `value`.
  Expected<Tensors> evaluate(double value) const;

  Value source;
  /// The functions are in the order of the graph.
  llvm::MapVector<Value, IntegerFunction> functions;

private:
  std::optional<IntegerFunction> infer(Operation *op) const;
  HostTensor findOwners(Operation *op) const;
  HostTensor getOwners(Value value) const;
};

/// Whether `op` is linear in the operands that are not stored.
bool isLinearOp(Operation *op);

/// Whether `op` is a sine or a cosine.
bool takesAngle(Operation *op);

/// Erases the unused ops of `block` that follow `last`, or else all of them.
void eraseUnusedOps(Block &block, Operation *last = nullptr);

} // namespace mlir::armedge

#endif // ARMEDGE_LEGALIZATION_UTILS_INTEGERFUNCTIONS_H
