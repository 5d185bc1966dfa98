// Shows a model as calibration leaves it.

#ifndef ARMEDGE_LIB_TUNING_ANALYSIS_H
#define ARMEDGE_LIB_TUNING_ANALYSIS_H

#include "armedge/Pipelines/Pipelines.h"
#include "armedge/Support/Messages.h"

namespace mlir::armedge {

/// Calls `analyze` on it, unless the model came quantized.
LogicalResult withCalibrated(StringRef modelPath, const CompileSpec &spec,
                             Messages &messages,
                             function_ref<Error(ModuleOp)> analyze);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_TUNING_ANALYSIS_H
