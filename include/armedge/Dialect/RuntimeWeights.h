// The marks of products whose second operand the NPU turns into weights.
// docs/runtime-weights.md tells the method.

#ifndef ARMEDGE_DIALECT_RUNTIMEWEIGHTS_H
#define ARMEDGE_DIALECT_RUNTIMEWEIGHTS_H

#include "armedge/Support/Target.h"
#include "mlir/IR/Operation.h"

namespace mlir::armedge {

/// On a matmul, a unit: it is to run as convolutions.
inline constexpr StringLiteral kRuntimeWeightsMark = "armedge.runtime_weights";

/// On the TABLE of a stand-in that writes a product's streams:
/// `array<i64: product, room, matrixStride, runStride, coreStride>`. The last
/// four are those of `npu::RuntimeProduct`.
inline constexpr StringLiteral kPackerMark = "armedge.packer";

/// On a CONV2D whose weights stand in: `array<i64: product, matrix>`.
inline constexpr StringLiteral kStandInMark = "armedge.stand_in";

/// The U85 multiplies two activations as it does any weights.
inline bool gainsByRuntimeWeights(const Target &target) {
  return target.family == TargetFamily::U55 ||
         target.family == TargetFamily::U65;
}

/// So many products of a weight with an activation of `bits`, less its zero
/// point, add up within the int32 of the plain graph.
inline int64_t getMaxRuntimeDepth(int64_t bits) {
  return INT32_MAX / (INT8_MAX * (bits <= 8 ? UINT8_MAX : -INT16_MIN));
}

inline bool isRuntimeWeights(OpOperand &use) {
  return use.getOperandNumber() == 1 &&
         use.getOwner()->hasAttr(kRuntimeWeightsMark);
}

} // namespace mlir::armedge

#endif // ARMEDGE_DIALECT_RUNTIMEWEIGHTS_H
