// Runs a .pte or .tflite file of any compiler on the simulator.

#ifndef ARMEDGE_EMIT_FILEPROGRAM_H
#define ARMEDGE_EMIT_FILEPROGRAM_H

#include "armedge/Driver/Messages.h"
#include "armedge/Driver/Program.h"

namespace mlir::armedge {

/// Takes and returns real values where the file has scales, and otherwise
/// codes.
class FileProgram : public Program {
public:
  /// Fails unless the CPU has nothing to do but quantize the inputs and
  /// dequantize the outputs. The error does not name the file.
  static Expected<std::unique_ptr<FileProgram>> load(StringRef path);

  /// Warns if the samples look like codes, where the file takes real values.
  virtual void warnOfCodes(const Samples &samples,
                           Messages &messages) const = 0;
};

} // namespace mlir::armedge

#endif // ARMEDGE_EMIT_FILEPROGRAM_H
