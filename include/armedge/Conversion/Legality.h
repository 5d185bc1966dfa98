// What the partitioner asks of lowering: which ops and tensors a target takes.

#ifndef ARMEDGE_CONVERSION_LEGALITY_H
#define ARMEDGE_CONVERSION_LEGALITY_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// Attaches LoweringInterface to the ops that TOSA can express.
void registerLoweringModels(DialectRegistry &registry);

/// Why `op` cannot be lowered for `target`, if it cannot. Stored tensors are
/// not ops of a region in this sense: they go wherever their users do.
std::optional<Refusal> findRefusal(Operation *op, const Target &target);

/// Why no region for `target` can take or give `value`, if none can.
std::optional<Refusal> findTensorRefusal(Value value, const Target &target);

/// Converts between a value of the entry function and the signless storage that
/// a region takes or gives.
Value reinterpretStorage(OpBuilder &builder, Value value, Type type);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_LEGALITY_H
