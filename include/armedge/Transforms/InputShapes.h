// Chooses a static shape for each input of a model.

#ifndef ARMEDGE_TRANSFORMS_INPUTSHAPES_H
#define ARMEDGE_TRANSFORMS_INPUTSHAPES_H

#include "armedge/Data/Samples.h"
#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// An input, with all that may tell its dynamic sizes.
struct OpenInput : InputSignature {
  /// A name for each axis, or none. Axes of one name have one size.
  SmallVector<std::string> symbols;
  /// The shape that it was exported with, or empty.
  Shape example;
  /// False for one that samples do not hold, such as state. Its sizes are 1
  /// where nothing tells them.
  bool isSampled = true;
  /// Whether its first size is 1 where nothing tells it.
  bool mayBeBatch = false;
};

/// Makes each shape static: by `requests`, each `[NAME=]1x3x8x8`, else by the
/// samples at `samplesPath` if that is not empty, else by the input's hints.
Error pinOpenInputs(MutableArrayRef<OpenInput> inputs,
                    ArrayRef<std::string> requests, StringRef samplesPath);

/// One shape for each argument of `function`. The other parameters are those of
/// `pinOpenInputs`.
Expected<SmallVector<Shape>> chooseInputShapes(func::FuncOp function,
                                               ArrayRef<std::string> requests,
                                               StringRef samplesPath);

/// Whether `shape` has the rank and the static sizes of `pattern`.
bool refines(ArrayRef<int64_t> shape, ArrayRef<int64_t> pattern);

} // namespace mlir::armedge

#endif // ARMEDGE_TRANSFORMS_INPUTSHAPES_H
