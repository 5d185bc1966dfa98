// Tells the user what a compile has kept of the model's results.

#ifndef ARMEDGE_DRIVER_VERDICT_H
#define ARMEDGE_DRIVER_VERDICT_H

#include "CrossValidation.h"

namespace mlir::armedge {

/// Gives `model` the figures of `choice`, and its warnings. Fails if the result
/// is noise though the compiler had a free hand. `calibrated` may be null.
LogicalResult passVerdict(const RecipeChoice &choice,
                          CrossValidation &validation, ModuleOp calibrated,
                          CompiledModel &model, Messages &messages);

} // namespace mlir::armedge

#endif // ARMEDGE_DRIVER_VERDICT_H
