// What Vela makes one NPU op of, for recipes that keep to confirmed settings.
// docs/unconfirmed-settings.md tells which those are.

#ifndef ARMEDGE_CONVERSION_RECIPES_FUSION_H
#define ARMEDGE_CONVERSION_RECIPES_FUSION_H

#include "Core/TosaBuilder.h"

namespace mlir::armedge {

/// Whether the target is a U55, or a U65, which has the same operations.
inline bool isLikeU55(const Target &target) {
  return target.isEthosU() && target.family != TargetFamily::U85;
}

/// The bits of the inputs of the NPU op that writes `value`, once Vela has
/// fused the rescales around that op.
unsigned findInputBits(Value value);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_FUSION_H
