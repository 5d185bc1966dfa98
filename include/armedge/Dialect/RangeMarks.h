// The marks that calibration leaves for the boundary.

#ifndef ARMEDGE_DIALECT_RANGEMARKS_H
#define ARMEDGE_DIALECT_RANGEMARKS_H

#include "llvm/ADT/StringRef.h"

namespace mlir::armedge {

/// On a 16-bit output whose codes reach far beyond the samples: the lowest and
/// the highest value seen, which are all that an 8-bit port has codes for.
inline constexpr llvm::StringLiteral kSeenRangeMark = "armedge.seen_range";

} // namespace mlir::armedge

#endif // ARMEDGE_DIALECT_RANGEMARKS_H
