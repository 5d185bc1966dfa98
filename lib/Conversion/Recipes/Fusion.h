// What Vela makes one NPU op of, for recipes that keep to confirmed settings.
// docs/unconfirmed-settings.md tells which those are.

#ifndef ARMEDGE_CONVERSION_RECIPES_FUSION_H
#define ARMEDGE_CONVERSION_RECIPES_FUSION_H

#include "Core/TosaBuilder.h"

namespace mlir::armedge {

/// The bits of the inputs of the NPU op that writes `value`, once Vela has
/// fused the rescales around that op.
unsigned findInputBits(Value value);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_FUSION_H
