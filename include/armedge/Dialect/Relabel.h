// Casts that need no work.

#ifndef ARMEDGE_DIALECT_RELABEL_H
#define ARMEDGE_DIALECT_RELABEL_H

#include "llvm/ADT/StringRef.h"

namespace mlir::armedge {

/// On a cast next to a region, a unit: the result is the operand's bytes. The
/// programs of release 0.1.0 lack it, and their `.pte` makes a copy.
inline constexpr llvm::StringLiteral kRelabelMark = "armedge.relabel";

} // namespace mlir::armedge

#endif // ARMEDGE_DIALECT_RELABEL_H
