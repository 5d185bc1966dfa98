// What the user decides about a model's inputs and outputs as it is read.

#ifndef ARMEDGE_IMPORT_IMPORTOPTIONS_H
#define ARMEDGE_IMPORT_IMPORTOPTIONS_H

#include <string>
#include <vector>

namespace mlir::armedge {

struct OpenInput;

struct ImportOptions {
  /// Whether the model may get other inputs or outputs than its file has.
  bool movesBoundary() const {
    return !inputValues.empty() || !states.empty() || !outputs.empty();
  }

  /// Each is `[NAME=]1x3x224x224`; those without a name go in order.
  std::vector<std::string> inputShapes;
  /// The path of samples, which pin the sizes that are still open.
  std::string samples;
  /// Each is `NAME=VALUE[,VALUE...]`, and makes that input a constant.
  std::vector<std::string> inputValues;
  /// Each is `INPUT=OUTPUT`, and makes the two one state tensor.
  std::vector<std::string> states;
  /// Each is the name of one output, node or layer. The model ends at them.
  std::vector<std::string> outputs;

  /// Makes the shapes static even if the boundary stays. A compile does that in
  /// a pass instead.
  bool pinsShapes = false;
  /// For `listOpenInputs`: reading stops once it has filled this.
  std::vector<OpenInput> *listing = nullptr;
};

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_IMPORTOPTIONS_H
