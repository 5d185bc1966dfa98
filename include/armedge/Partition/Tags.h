// Lets a caller hold the partitioner to its promise that it only sets tags.

#ifndef ARMEDGE_PARTITION_TAGS_H
#define ARMEDGE_PARTITION_TAGS_H

#include "mlir/IR/Operation.h"

namespace mlir::armedge {

/// A hash of `root` and all in it, less the tags that place an op on the CPU or
/// in a region. It is good only for comparing the same IR at two times.
llvm::hash_code hashWithoutTags(Operation *root);

/// Why an op that the NPU could run joins its neighbours on the CPU.
inline constexpr const char *kTooSlightReason =
    "it is too slight to be worth an NPU region of its own";

} // namespace mlir::armedge

#endif // ARMEDGE_PARTITION_TAGS_H
