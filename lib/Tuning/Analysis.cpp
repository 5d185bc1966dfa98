#include "Analysis.h"
#include "armedge/Import/LoadModel.h"
#include "armedge/Tuning/PassWatcher.h"

namespace mlir::armedge {

LogicalResult withCalibrated(StringRef modelPath, const CompileSpec &spec,
                             Messages &messages,
                             function_ref<Error(ModuleOp)> analyze) {
  std::unique_ptr<MLIRContext> context = createContext();
  ScopedDiagnosticHandler handler = collectDiagnostics(context.get(), messages);
  OwningOpRef<ModuleOp> module = loadModel(modelPath, context.get());
  if (!module)
    return failure();
  Stage stage = getStage(*module);
  if (stage > Stage::Annotated)
    return success();
  std::string pipeline;
  PassWatcher watcher(*module);
  if (failed(messages.check(
          buildAnalysisPipeline(spec, stage).moveInto(pipeline))) ||
      failed(runPipeline(*module, pipeline)))
    return failure();
  return messages.check(analyze(*module));
}

} // namespace mlir::armedge
