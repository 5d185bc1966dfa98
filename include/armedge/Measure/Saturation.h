// Notices inputs that were not prepared as those for calibration were.

#ifndef ARMEDGE_MEASURE_SATURATION_H
#define ARMEDGE_MEASURE_SATURATION_H

#include "armedge/Artifact/CompiledModel.h"
#include "armedge/Support/Messages.h"

namespace mlir::armedge {

/// Warns of each input of which much lies beyond its codes, if the float graph
/// shows that this matters. Returns whether any input did lie so. Errors are
/// left for the run itself to tell.
bool warnOfSaturation(const CompiledModel &model, const Samples &samples,
                      Messages &messages);

} // namespace mlir::armedge

#endif // ARMEDGE_MEASURE_SATURATION_H
