// Functions of whole matrices. No NPU has them, so they are computed while the
// model is imported, and refuse a matrix that is not known by then.

#ifndef ARMEDGE_IMPORT_OPERATORS_MATRIXFUNCTIONS_H
#define ARMEDGE_IMPORT_OPERATORS_MATRIXFUNCTIONS_H

#include "Core/Call.h"

namespace mlir::armedge {

Value invertStoredMatrices(Call &call, Value matrices);

/// `[..., 1, count]`, descending.
Value findStoredSingularValues(Call &call, Value matrices);

/// The norm that `ord` names over the two axes `dim`, which stay with size 1.
Value matrixNorm(Call &call, Value input);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_OPERATORS_MATRIXFUNCTIONS_H
