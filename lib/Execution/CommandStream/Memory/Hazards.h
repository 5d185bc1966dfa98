// Finds what would make a stream's result depend on chance: on what memory held
// before, or on which of two running operations is faster.

#ifndef ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_MEMORY_HAZARDS_H
#define ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_MEMORY_HAZARDS_H

#include "Memory/Memory.h"

namespace mlir::armedge::npu {

/// If this succeeds, the stream gives the same result as when each operation
/// runs whole and in order, and needs no further check of an address but those
/// that come from indices. Returns the sizes of the regions.
Expected<RegionSizes> checkHazards(const CommandStream &stream, const Job &job);

/// BLOCKDEP lets a kernel start before the one before it has ended. This fails
/// if `kernel` may then read from memory what `previous` has yet to write. For
/// a chain, `previous` is its last kernel.
Error checkBlockDependency(const Kernel &previous, const Kernel &kernel);

} // namespace mlir::armedge::npu

#endif // ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_MEMORY_HAZARDS_H
