// The marks that importers leave on ops.

#ifndef ARMEDGE_DIALECT_IMPORTMARKS_H
#define ARMEDGE_DIALECT_IMPORTMARKS_H

#include "llvm/ADT/StringRef.h"

namespace mlir::armedge {

/// On a stored tensor that the model may write, and that is then state.
inline constexpr llvm::StringLiteral kMayBeWrittenMark =
    "armedge.may_be_written";

/// On a stored tensor that an importer has computed from a trainable one, with
/// the name of that. No gradient would reach it.
inline constexpr llvm::StringLiteral kComputedFromMark =
    "armedge.computed_from";

/// On the op that gives a max pool's indices. Its first operands lead to the
/// pool.
inline constexpr llvm::StringLiteral kPoolIndicesMark = "armedge.pool_indices";

} // namespace mlir::armedge

#endif // ARMEDGE_DIALECT_IMPORTMARKS_H
