// Checks BLOCKDEP, which lets a kernel start before the one before it has
// ended.

#ifndef ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_MEMORY_BLOCKDEPENDENCY_H
#define ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_MEMORY_BLOCKDEPENDENCY_H

#include "armedge/Execution/CommandStream/Commands.h"

namespace mlir::armedge::npu {

/// Fails if `kernel` may read from memory what `previous` has yet to write. For
/// a chain, `previous` is its last kernel.
Error checkBlockDependency(const Kernel &previous, const Kernel &kernel);

} // namespace mlir::armedge::npu

#endif // ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_MEMORY_BLOCKDEPENDENCY_H
