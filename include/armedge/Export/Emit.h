// Writes a compiled model in the formats that runtimes take.

#ifndef ARMEDGE_EXPORT_EMIT_H
#define ARMEDGE_EXPORT_EMIT_H

#include "armedge/Artifact/CompiledModel.h"
#include "armedge/Support/Messages.h"

namespace mlir::armedge {

/// The format of a `.pte` for ExecuTorch on Linux, whose binaries no other
/// format can hold.
inline constexpr StringLiteral kLinuxPte = "pte-linux";

struct EmitOptions {
  /// Fails unless the options are sound, and `target` has an NPU. This needs no
  /// model, so it can come before a long compile.
  Error check(StringRef target) const;

  /// Any of "pte", "tflite" and "c"; or `kLinuxPte`.
  std::vector<std::string> formats;
  /// Names the C files, and begins their identifiers.
  std::string cName = "model";
};

/// What `model` would take of a board's memories in each of `formats`.
Expected<std::vector<MemoryUse>> measureFormats(const CompiledModel &model,
                                                ArrayRef<std::string> formats);

/// Adds `model.pte`, `model.tflite` or the C files to the files of `model`.
LogicalResult emitFormats(CompiledModel &model, const EmitOptions &options,
                          Messages &messages);

} // namespace mlir::armedge

#endif // ARMEDGE_EXPORT_EMIT_H
