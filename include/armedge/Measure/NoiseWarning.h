// Explains a poor SQNR.

#ifndef ARMEDGE_MEASURE_NOISEWARNING_H
#define ARMEDGE_MEASURE_NOISEWARNING_H

#include "armedge/Artifact/Manifest.h"
#include "armedge/Support/Messages.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::armedge {

/// Warns of each output whose measured SQNR is poor, with the layers behind it
/// unless `calibrated` is null.
void warnOfPoorSqnr(ModuleOp calibrated, StringRef samplesPath,
                    StringRef remedy, const Manifest &manifest,
                    Messages &messages);

} // namespace mlir::armedge

#endif // ARMEDGE_MEASURE_NOISEWARNING_H
