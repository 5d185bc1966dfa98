// Explains a poor SQNR.

#ifndef ARMEDGE_DRIVER_NOISEWARNING_H
#define ARMEDGE_DRIVER_NOISEWARNING_H

#include "armedge/Driver/Compile.h"
#include "armedge/Pipelines/Pipelines.h"

namespace mlir::armedge {

/// Warns of each output whose measured SQNR is poor, with the layers behind it
/// unless `calibrated` is null. `stage` is that at which the model came.
void warnOfPoorSqnr(ModuleOp calibrated, const CompileSpec &spec, Stage stage,
                    const Manifest &manifest, Messages &messages);

} // namespace mlir::armedge

#endif // ARMEDGE_DRIVER_NOISEWARNING_H
