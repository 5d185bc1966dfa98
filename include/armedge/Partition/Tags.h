// What readers of the partitioner's tags must know.

#ifndef ARMEDGE_PARTITION_TAGS_H
#define ARMEDGE_PARTITION_TAGS_H

namespace mlir::armedge {

/// Why an op that the NPU could run joins its neighbours on the CPU.
inline constexpr const char *kTooSlightReason =
    "it is too slight to be worth an NPU region of its own";

/// The same, for an op of a `Tail`.
inline constexpr const char *kTailReason =
    "it goes with a sort or a suppression on the CPU, where it is faster or "
    "more exact";

} // namespace mlir::armedge

#endif // ARMEDGE_PARTITION_TAGS_H
