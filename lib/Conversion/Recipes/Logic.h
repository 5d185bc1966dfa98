// Comparisons, bools and selection. On an integer target they are arithmetic
// on conditions of 0 or 1, which the U55 needs and which costs the U85 no more.

#ifndef ARMEDGE_CONVERSION_RECIPES_LOGIC_H
#define ARMEDGE_CONVERSION_RECIPES_LOGIC_H

#include "Core/TosaBuilder.h"

namespace mlir::armedge {

// All operands have equal ranks and broadcast.

/// Compares two floats, two quantized tensors or any two plain integers.
EncodedValue compare(TosaBuilder &tosa, BinaryKind kind,
                     const EncodedValue &lhs, const EncodedValue &rhs);

EncodedValue isNonzero(TosaBuilder &tosa, const EncodedValue &input);
EncodedValue logicalNot(TosaBuilder &tosa, const EncodedValue &condition);
EncodedValue logicalAnd(TosaBuilder &tosa, const EncodedValue &lhs,
                        const EncodedValue &rhs);
EncodedValue logicalOr(TosaBuilder &tosa, const EncodedValue &lhs,
                       const EncodedValue &rhs);

/// The result is exact. The choices have one encoding, which may be any.
EncodedValue select(TosaBuilder &tosa, const EncodedValue &condition,
                    const EncodedValue &onTrue, const EncodedValue &onFalse);

/// Does an `armedge.cast` between the tensor or element types `from` and `to`.
EncodedValue convert(TosaBuilder &tosa, const EncodedValue &input, Type from,
                     Type to);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_LOGIC_H
