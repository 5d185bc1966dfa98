// Measures the noise and the cost of each way to quantize each layer.

#ifndef ARMEDGE_LIB_TUNING_MEASURELAYERS_H
#define ARMEDGE_LIB_TUNING_MEASURELAYERS_H

#include "PrecisionFrontier.h"
#include "armedge/Pipelines/Pipelines.h"
#include "armedge/Vela/VelaSession.h"

namespace mlir::armedge {

struct MeasuredLayers {
  std::vector<PrecisionFrontier::LayerOptions> layers;
  std::vector<Sensitivity> ports;
  /// Vela's figure for the model as it is, or 0 if it was not asked.
  int64_t cycles = 0;
};

/// Coarser weights are options if `mayCoarsen`, wherever Vela finds them
/// faster. For a tuned `spec` the costs are Vela's, and otherwise a rough
/// estimate.
FailureOr<MeasuredLayers>
measureLayers(const OwnedModule &source, const CompileSpec &spec,
              ArrayRef<OutputPart> parts, bool mayCoarsen,
              const VelaSession &session, Messages &messages);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_TUNING_MEASURELAYERS_H
