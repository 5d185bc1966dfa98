// Makes armedge known to a tool that is built on MLIR.

#ifndef ARMEDGE_PIPELINES_REGISTRATION_H
#define ARMEDGE_PIPELINES_REGISTRATION_H

#include "mlir/IR/DialectRegistry.h"

namespace mlir::armedge {

/// The armedge dialect with its models, and the upstream dialects it leads to.
void registerDialects(DialectRegistry &registry);

/// Every armedge pass and pipeline, and the upstream passes that they name.
void registerPasses();

} // namespace mlir::armedge

#endif // ARMEDGE_PIPELINES_REGISTRATION_H
