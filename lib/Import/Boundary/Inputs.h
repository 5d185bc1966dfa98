// Decides the shapes of a model's inputs, and which of them are constants.

#ifndef ARMEDGE_IMPORT_BOUNDARY_INPUTS_H
#define ARMEDGE_IMPORT_BOUNDARY_INPUTS_H

#include "armedge/Import/ImportOptions.h"
#include "armedge/Support/Error.h"
#include "armedge/Support/HostTensor.h"

namespace mlir::armedge {

/// An input as its file has it.
struct DeclaredInput {
  std::string name;
  /// A negative size is dynamic.
  Shape shape;
  DType dtype;
  /// The name of each axis, or an empty one. May be left out altogether.
  SmallVector<std::string> symbols;
  /// Null unless the input is a constant.
  HostTensor value;
  /// The shape that it was exported with, or empty.
  Shape example;
  /// False if the chosen outputs do without it, and so may the samples.
  bool isRead = true;
};

/// Makes every shape static, and fills `value` for the inputs that
/// `options.inputValues` names.
Error resolveInputs(MutableArrayRef<DeclaredInput> inputs,
                    const ImportOptions &options);

/// One of `ImportOptions::states`.
struct StateRequest {
  std::string input, output;
};

/// No input is in two of them.
Expected<SmallVector<StateRequest>> parseStates(ArrayRef<std::string> states);

/// The position of `name` among the model's inputs, for the option `flag`.
Expected<size_t> findNamedInput(StringRef name, ArrayRef<std::string> inputs,
                                StringRef flag);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_BOUNDARY_INPUTS_H
