// Cheaper ways for an NPU to move data, which show only in a whole graph.

#ifndef ARMEDGE_CONVERSION_DATAMOVEMENT_H
#define ARMEDGE_CONVERSION_DATAMOVEMENT_H

#include "Core/Alternatives.h"
#include "armedge/Support/Target.h"
#include "mlir/IR/Block.h"

namespace mlir::armedge {

/// Erases the TOSA ops of `body` that nothing uses. For an Ethos-U, also turns
/// the copies and transposes that Vela makes slowly into convolutions.
void tuneDataMovement(Block &body, const Target &target,
                      Alternatives &alternatives);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_DATAMOVEMENT_H
