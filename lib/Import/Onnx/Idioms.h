// Finds again the layers that an exporter broke up.

#ifndef ARMEDGE_IMPORT_ONNX_IDIOMS_H
#define ARMEDGE_IMPORT_ONNX_IDIOMS_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge::from_onnx {

/// Gives activations, attention and group norms the ops that they have when
/// they come from PyTorch. Other norms are `armedge-merge-norms`'s to find.
/// What is replaced stays behind, unused.
void recoverLayers(func::FuncOp function);

} // namespace mlir::armedge::from_onnx

#endif // ARMEDGE_IMPORT_ONNX_IDIOMS_H
