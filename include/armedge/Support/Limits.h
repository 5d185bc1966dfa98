// How large a model may be. docs/limits.md states the same figures.

#ifndef ARMEDGE_SUPPORT_LIMITS_H
#define ARMEDGE_SUPPORT_LIMITS_H

#include <cstdint>

namespace mlir::armedge {

inline constexpr int64_t kMaxTensorRank = 16;
inline constexpr int64_t kMaxTensorElements = int64_t(1) << 30;
inline constexpr int64_t kMaxImportedOps = 1'000'000;
/// Of brackets in JSON and in MLIR, whose parsers recurse.
inline constexpr int kMaxNesting = 256;

/// Of an ONNX file's graphs and calls of functions.
inline constexpr int kMaxGraphDepth = 64;

// The rest bound only an imported file.
inline constexpr int64_t kMaxJsonBytes = int64_t(256) << 20;
/// This bounds all files of the archive together, unpacked.
inline constexpr int64_t kMaxArchiveBytes = int64_t(8) << 30;
/// This bounds all stored tensors together.
inline constexpr int64_t kMaxStoredElements = int64_t(1) << 30;
/// This bounds a table that stands in for an operator.
inline constexpr int64_t kMaxIndexElements = int64_t(1) << 24;
/// The time steps of one recurrent layer, over all its layers and directions.
/// Vela's allocator takes time by their square.
inline constexpr int64_t kMaxUnrolledSteps = 2048;

} // namespace mlir::armedge

#endif // ARMEDGE_SUPPORT_LIMITS_H
