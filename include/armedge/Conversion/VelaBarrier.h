// Keeps Vela from optimizing across a tensor.

#ifndef ARMEDGE_CONVERSION_VELABARRIER_H
#define ARMEDGE_CONVERSION_VELABARRIER_H

#include "armedge/Support/Target.h"
#include "mlir/IR/Builders.h"

namespace mlir::armedge {

/// A copy of `value` that Vela keeps. No RESCALE is fused across it, no slice,
/// reshape or transpose moves across it, and the op before it runs by itself.
/// The scheduler may still let the copy do the work of an activation after it,
/// or start a chain on the U85.
///
/// The ops have the location of `value`. The result is null for a type that the
/// NPU cannot copy, such as int48.
Value createBarrier(OpBuilder &builder, Value value, const Target &target);

/// As `createBarrier`, but the copy has another shape. Vela then lets neither
/// the copy nor its reader start before the kernel before it has ended.
Value createSequencingBarrier(OpBuilder &builder, Value value,
                              const Target &target);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_VELABARRIER_H
