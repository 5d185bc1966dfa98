#include "armedge/Pipelines/Registration.h"

#include "Stages.h"
#include "armedge/Conversion/Legality.h"
#include "armedge/Conversion/Passes.h"
#include "armedge/Execution/Context.h"
#include "armedge/Fitting/Passes.h"
#include "armedge/Partition/Passes.h"
#include "armedge/Quantization/Passes.h"
#include "armedge/Transforms/Passes.h"

#include "mlir/Dialect/Tosa/Transforms/Passes.h"
#include "mlir/Transforms/Passes.h"

#include <mutex>

namespace mlir::armedge {

void registerDialects(DialectRegistry &registry) {
  registerModelDialects(registry);
  registerLoweringModels(registry);
}

static void registerAll() {
  // In the order of the pipeline.
  registerArmEdgeTransformsPasses();
  registerArmEdgeQuantizationPasses();
  registerArmEdgePartitionPasses();
  registerArmEdgeConversionPasses();
  registerArmEdgeFittingPasses();

  registerTransformsPasses();
  tosa::registerTosaValidation();
  registerNamedPipelines();
}

void registerPasses() {
  static std::once_flag once;
  std::call_once(once, registerAll);
}

} // namespace mlir::armedge
