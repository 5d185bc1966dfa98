// Measures the noise and the cost of each way to quantize each layer.

#ifndef ARMEDGE_LIB_TUNING_MEASURELAYERS_H
#define ARMEDGE_LIB_TUNING_MEASURELAYERS_H

#include "PrecisionFrontier.h"
#include "armedge/Measure/Accuracy.h"
#include "armedge/Pipelines/Pipelines.h"
#include "armedge/Vela/VelaSession.h"

namespace mlir::armedge {

struct MeasuredLayers {
  std::vector<PrecisionFrontier::LayerOptions> layers;
  std::vector<Sensitivity> ports;
  /// Vela's figure for the model as it is, or 0 if it was not asked.
  int64_t cycles = 0;
  bool widensCheapLayers = false;
  /// Whether the figures are those with outliers apart.
  bool splitsOutliers = false;
};

/// How far a search may go by its samples.
enum class Latitude {
  /// In a model with state, layers that are cheap to widen have no other
  /// option.
  Cautious,
  /// Any layer may keep its 8 bits.
  Narrow,
  /// Coarser, sparse or factored weights are options too, wherever Vela finds
  /// them faster.
  Coarsen
};

/// For a tuned `spec` the costs are Vela's, and otherwise a rough estimate.
/// `present` is the accuracy of `spec`.
FailureOr<MeasuredLayers>
measureLayers(const OwnedModule &source, const CompileSpec &spec,
              const Accuracy &present, Latitude latitude,
              const VelaSession &session, Messages &messages);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_TUNING_MEASURELAYERS_H
