// The armedge dialect, its interfaces and its ops.

#ifndef ARMEDGE_DIALECT_OPS_H
#define ARMEDGE_DIALECT_OPS_H

#include "armedge/Dialect/Types.h"
#include "armedge/Support/Target.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::armedge {

class Lowering;

enum class QuantRole {
  /// The op is not itself quantized, though its result may be.
  None,
  /// The result has a range of its own.
  Observed,
  /// The float operands and a float result all have the same quantized type.
  Shared,
};

enum class OperandRole {
  Activation,
  /// Quantized by the scheme for weights, if it is a stored tensor.
  Weight,
  /// A stored tensor that stays float until lowering, such as a bias.
  Coefficient,
};

/// Why an op stays off the NPU, in words for the model's author.
struct Refusal {
  std::string reason;
  std::string remedy;
};

/// The positions `first`, `first + step`, ..., `count` in all.
struct SliceRange {
  int64_t first;
  int64_t count;
  int64_t step;
};

namespace detail {
LogicalResult verifyResultShape(Operation *op);
} // namespace detail

} // namespace mlir::armedge

#include "armedge/Dialect/Dialect.h.inc"
#include "armedge/Dialect/Enums.h.inc"
#include "armedge/Dialect/Interfaces.h.inc"

#define GET_OP_CLASSES
#include "armedge/Dialect/Ops.h.inc"

namespace mlir::armedge {

/// Whether the function gives bools, whatever its operands are.
bool isPredicate(UnaryKind kind);
bool isPredicate(BinaryKind kind);

/// Gives the result the shape that follows from the op's present operands.
LogicalResult updateResultShape(InferShapeInterface op);

/// The shape to which PyTorch broadcasts two shapes, if they fit.
std::optional<Shape> broadcastShapes(ArrayRef<int64_t> lhs,
                                     ArrayRef<int64_t> rhs);

} // namespace mlir::armedge

#endif // ARMEDGE_DIALECT_OPS_H
