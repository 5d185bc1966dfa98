#include "Analysis.h"
#include "PassWatcher.h"
#include "armedge/Driver/LoadModel.h"

namespace mlir::armedge {

LogicalResult withCalibrated(StringRef modelPath, const CompileSpec &spec,
                             Messages &messages,
                             function_ref<Error(ModuleOp)> analyze) {
  std::unique_ptr<MLIRContext> context = createContext();
  ScopedDiagnosticHandler handler = messages.collectFrom(context.get());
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
