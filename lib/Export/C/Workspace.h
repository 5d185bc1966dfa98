// Places the tensors of the CPU's ops in the arena, around those of the NPU.

#ifndef ARMEDGE_LIB_EXPORT_C_WORKSPACE_H
#define ARMEDGE_LIB_EXPORT_C_WORKSPACE_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"
#include <optional>

namespace mlir::armedge {

/// Bytes of the arena, which are in use from one step through another.
struct ArenaBuffer {
  int64_t size = 0;
  int64_t firstStep = 0, lastStep = 0;
  std::optional<int64_t> offset;
};

/// Gives an offset to each buffer that lacks one. Returns the arena's size.
int64_t placeBuffers(MutableArrayRef<ArenaBuffer> buffers);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_EXPORT_C_WORKSPACE_H
