// Lets a scale do the work of multiplying by a positive number.

#ifndef ARMEDGE_QUANTIZATION_RANGES_SCALARFACTORS_H
#define ARMEDGE_QUANTIZATION_RANGES_SCALARFACTORS_H

#include "armedge/Quantization/Observers.h"

namespace mlir::armedge {

/// If `exit` is read only by such a product whose result has its type already:
/// the type for `exit` with which both have the same codes. Otherwise null.
Type getTypeFromProduct(ObserveOp exit);

/// If `group` holds only the result of such a product and what is picked from
/// it: the type with which that has its operand's codes. Otherwise null.
Type getTypeFromOperand(ArrayRef<ObserveOp> group);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_RANGES_SCALARFACTORS_H
