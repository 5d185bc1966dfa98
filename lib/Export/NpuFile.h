// The command streams in a .pte, a .tflite or a container, of any compiler.

#ifndef ARMEDGE_LIB_EXPORT_NPUFILE_H
#define ARMEDGE_LIB_EXPORT_NPUFILE_H

#include "Wiring.h"
#include "armedge/Execution/CommandStream/Simulator.h"
#include "armedge/Target/NpuProgram.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::armedge {

struct NpuStream {
  static Expected<NpuStream> fromContainer(StringRef bytes);

  npu::Job job;
  /// The size of an element of each input.
  SmallVector<int64_t> inputWidths;
  /// Why `job` lacks something that a run needs, or else empty.
  std::string obstacle;
  /// What `job` points into, unless that is the file.
  std::shared_ptr<const NpuProgram> storage;
};

struct NpuFile {
  /// The result points into `bytes`. It has at least one stream.
  static Expected<NpuFile> read(StringRef bytes);
  /// The result owns the file's bytes. The error does not name the file.
  static Expected<NpuFile> open(StringRef path);

  std::vector<NpuStream> streams;
  Wiring wiring;
  std::unique_ptr<llvm::MemoryBuffer> storage;
};

/// None unless the shape is sound, and the tensor could fit an NPU's memory.
std::optional<int64_t> countBytes(ArrayRef<int64_t> shape, int64_t width);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_EXPORT_NPUFILE_H
