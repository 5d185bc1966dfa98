#include "armedge/Quantization/Passes.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_CALIBRATEPASS
#include "armedge/Quantization/Passes.h.inc"

namespace {
struct CalibratePass : ReportingPass<impl::CalibratePassBase<CalibratePass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    OpPassManager steps(ModuleOp::getOperationName());
    steps.addPass(createChooseRangesPass({samples, observer, maxSamples}));
    steps.addPass(
        createRoundWeightsPass({samples, compensate, compensateCoarse}));
    if (correctBias)
      steps.addPass(createCorrectBiasPass({samples}));
    if (failed(runPipeline(steps, getOperation())))
      return failure();
    return changedIf(llvm::any_of(steps.getPasses(), [](Pass &step) {
      return dynamic_cast<ChangeReporter &>(step).getLastChange() ==
             Change::Changed;
    }));
  }
};
} // namespace

} // namespace mlir::armedge
