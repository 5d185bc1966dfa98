// Finds again the layers that an exporter broke up.

#ifndef ARMEDGE_IMPORT_LAYERS_RECOVERLAYERS_H
#define ARMEDGE_IMPORT_LAYERS_RECOVERLAYERS_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// Gives activations, attention and group norms the ops that they have when
/// they come from PyTorch. Other norms get the form in which
/// `armedge-merge-norms` finds them. What is replaced stays behind, unused.
void recoverLayers(func::FuncOp function);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LAYERS_RECOVERLAYERS_H
