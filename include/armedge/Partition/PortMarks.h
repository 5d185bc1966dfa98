// What a model's file says of its inputs and outputs, or fails to say.

#ifndef ARMEDGE_PARTITION_PORTMARKS_H
#define ARMEDGE_PARTITION_PORTMARKS_H

#include "llvm/ADT/StringRef.h"

namespace mlir::armedge {

/// On a float argument or result: the element type that it has on the device
/// unless the user asks for another. That is f32, or has one scale.
inline constexpr llvm::StringLiteral kGivenTypeMark = "armedge.given_type";

/// On a function, a unit: its tensors have the order that the device wants, and
/// not PyTorch's.
inline constexpr llvm::StringLiteral kGivenLayoutMark = "armedge.given_layout";

/// On an integer argument or result, a unit: it may hold codes whose scale and
/// zero point the file has not kept.
inline constexpr llvm::StringLiteral kUnknownScaleMark =
    "armedge.unknown_scale";

} // namespace mlir::armedge

#endif // ARMEDGE_PARTITION_PORTMARKS_H
