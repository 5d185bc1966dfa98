// Lets Vela choose among the equivalent lowerings of a model.

#ifndef ARMEDGE_TUNING_CHOOSEALTERNATIVES_H
#define ARMEDGE_TUNING_CHOOSEALTERNATIVES_H

#include "armedge/Pipelines/Pipelines.h"
#include "armedge/Vela/VelaSession.h"

namespace mlir::armedge {

/// The alternatives with which the model takes the fewest cycles, or for
/// `--optimize sram` the least SRAM, of those that were tried. Their number
/// follows from the model's size, never from the clock or the threads.
Expected<std::vector<std::string>>
chooseAlternatives(const OwnedModule &source, const CompileSpec &spec,
                   const VelaSession &session);

} // namespace mlir::armedge

#endif // ARMEDGE_TUNING_CHOOSEALTERNATIVES_H
