// Chooses a static shape for each input of a model.

#ifndef ARMEDGE_TRANSFORMS_INPUTSHAPES_H
#define ARMEDGE_TRANSFORMS_INPUTSHAPES_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// One shape for each argument of `function`. A dynamic one takes it from
/// `requests`, each `[NAME=]1x3x8x8`, else from the samples at `samplesPath` if
/// that is not empty, else from the example that it was exported with.
Expected<SmallVector<Shape>> chooseInputShapes(func::FuncOp function,
                                               ArrayRef<std::string> requests,
                                               StringRef samplesPath);

/// Whether `shape` has the rank and the static sizes of `pattern`.
bool refines(ArrayRef<int64_t> shape, ArrayRef<int64_t> pattern);

} // namespace mlir::armedge

#endif // ARMEDGE_TRANSFORMS_INPUTSHAPES_H
