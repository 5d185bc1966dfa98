// How large an export may be. docs/limits.md states the same figures.

#ifndef ARMEDGE_IMPORT_ARCHIVE_LIMITS_H
#define ARMEDGE_IMPORT_ARCHIVE_LIMITS_H

#include "armedge/Support/Limits.h"

namespace mlir::armedge {

inline constexpr int64_t kMaxJsonBytes = int64_t(256) << 20;
/// This bounds all files of the archive together, unpacked.
inline constexpr int64_t kMaxArchiveBytes = int64_t(8) << 30;
/// This bounds all stored tensors together.
inline constexpr int64_t kMaxStoredElements = int64_t(1) << 30;
/// This bounds a table that stands in for an operator.
inline constexpr int64_t kMaxIndexElements = int64_t(1) << 24;
/// The time steps of one recurrent layer, over all its layers and directions.
inline constexpr int64_t kMaxUnrolledSteps = 8192;

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_ARCHIVE_LIMITS_H
