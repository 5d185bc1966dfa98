// Shows a model as calibration leaves it.

#ifndef ARMEDGE_DRIVER_ANALYSIS_H
#define ARMEDGE_DRIVER_ANALYSIS_H

#include "armedge/Driver/Compile.h"

namespace mlir::armedge {

/// Calls `analyze` on it, unless the model came quantized.
LogicalResult withCalibrated(StringRef modelPath, const CompileSpec &spec,
                             Messages &messages,
                             function_ref<Error(ModuleOp)> analyze);

} // namespace mlir::armedge

#endif // ARMEDGE_DRIVER_ANALYSIS_H
