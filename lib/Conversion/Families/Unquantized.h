// Elementwise ops on floats, plain integers or bools, which Elementwise.cpp
// hands over.

#ifndef ARMEDGE_CONVERSION_FAMILIES_UNQUANTIZED_H
#define ARMEDGE_CONVERSION_FAMILIES_UNQUANTIZED_H

#include "Families/Families.h"

namespace mlir::armedge {

/// For a unary, binary or pointwise op whose result is not quantized.
MaybeRefusal checkUnquantizedElementwise(Operation *op, const Target &target);
void lowerUnquantizedElementwise(Operation *op, Lowering &lowering);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_FAMILIES_UNQUANTIZED_H
