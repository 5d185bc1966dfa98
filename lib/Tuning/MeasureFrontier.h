// Measures the noise and the cost of each way to quantize each layer.

#ifndef ARMEDGE_LIB_TUNING_MEASUREFRONTIER_H
#define ARMEDGE_LIB_TUNING_MEASUREFRONTIER_H

#include "PrecisionFrontier.h"
#include "armedge/Pipelines/Pipelines.h"
#include "armedge/Vela/VelaSession.h"

namespace mlir::armedge {

struct MeasuredFrontier : PrecisionFrontier {
  /// The inputs and outputs that have 8 bits without any rule from here.
  std::vector<std::string> narrowPorts;
};

/// For `--optimize cycles` the frontier starts from coarse weights, wherever
/// Vela finds those faster. With that goal or `sram` the costs are Vela's, and
/// otherwise a rough estimate.
FailureOr<MeasuredFrontier> measureFrontier(const OwnedModule &source,
                                            const CompileSpec &spec,
                                            const VelaSession &session,
                                            Messages &messages);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_TUNING_MEASUREFRONTIER_H
