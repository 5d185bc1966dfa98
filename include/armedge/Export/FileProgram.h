// Runs a .pte or .tflite file of any compiler on the simulator.

#ifndef ARMEDGE_EXPORT_FILEPROGRAM_H
#define ARMEDGE_EXPORT_FILEPROGRAM_H

#include "armedge/Artifact/Manifest.h"
#include "armedge/Artifact/Program.h"

namespace mlir::armedge {

/// Takes and returns real values where the file has scales, and otherwise
/// codes.
class FileProgram : public Program {
public:
  /// Fails unless the CPU has nothing to do but quantize the inputs and
  /// dequantize the outputs. The error does not name the file.
  static Expected<std::unique_ptr<FileProgram>> load(StringRef path);

  /// The dtype, scale and zero point of each input that the file quantizes.
  /// Any other input counts as float.
  virtual std::vector<Port> getInputEncodings() const = 0;
};

} // namespace mlir::armedge

#endif // ARMEDGE_EXPORT_FILEPROGRAM_H
