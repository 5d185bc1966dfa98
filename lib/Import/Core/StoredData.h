// What every importer asks of the tensors in a file.

#ifndef ARMEDGE_IMPORT_CORE_STOREDDATA_H
#define ARMEDGE_IMPORT_CORE_STOREDDATA_H

#include "armedge/Support/HostTensor.h"

namespace mlir::armedge {

/// Whether no size is negative, and the rank and the extent are allowed.
bool isWithinLimits(ArrayRef<int64_t> shape);

bool hasNaN(const HostTensor &tensor);

float widenBfloat(uint16_t bits);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_CORE_STOREDDATA_H
