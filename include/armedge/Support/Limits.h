// How large a model may be, whatever file it comes from. docs/limits.md states
// the same figures.

#ifndef ARMEDGE_SUPPORT_LIMITS_H
#define ARMEDGE_SUPPORT_LIMITS_H

#include <cstdint>

namespace mlir::armedge {

inline constexpr int64_t kMaxTensorRank = 16;
inline constexpr int64_t kMaxTensorElements = int64_t(1) << 30;
inline constexpr int64_t kMaxImportedOps = 1'000'000;
/// Of brackets in JSON and in MLIR, whose parsers recurse.
inline constexpr int kMaxNesting = 256;

} // namespace mlir::armedge

#endif // ARMEDGE_SUPPORT_LIMITS_H
