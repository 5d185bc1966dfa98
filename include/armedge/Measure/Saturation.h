// Notices inputs that were not prepared as those for calibration were.

#ifndef ARMEDGE_MEASURE_SATURATION_H
#define ARMEDGE_MEASURE_SATURATION_H

#include "armedge/Artifact/CompiledModel.h"
#include "armedge/Support/Messages.h"

namespace mlir::armedge {

/// Warns of each input that lies well beyond its codes in some sample, if the
/// float graph shows that this matters. Returns whether any input did lie so.
/// Errors are left for the run itself to tell. Only with the `compiled` program
/// that `model` loaded are integer inputs checked too.
bool warnOfSaturation(const CompiledModel &model, const Program *compiled,
                      const Samples &samples, Messages &messages);

} // namespace mlir::armedge

#endif // ARMEDGE_MEASURE_SATURATION_H
