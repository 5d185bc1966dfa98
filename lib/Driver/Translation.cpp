#include "Translation.h"
#include "armedge/Artifact/Ports.h"
#include "armedge/Artifact/StoredProgram.h"
#include "armedge/Data/Npy.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/RuntimeWeights.h"
#include "armedge/TosaFile/TosaFile.h"
#include "llvm/ADT/ScopeExit.h"

namespace mlir::armedge {

static std::vector<CpuOp> listCpuOps(func::FuncOp entry) {
  std::vector<CpuOp> ops;
  entry.walk<WalkOrder::PreOrder>([&](Operation *op) {
    auto reason = op->getAttrOfType<StringAttr>(kCpuMark);
    if (!reason || reason.empty())
      return WalkResult::advance();
    ops.push_back({getOperatorName(op), Layer::of(op->getLoc()).getName().str(),
                   reason.str()});
    return WalkResult::skip();
  });
  return ops;
}

static Error describeBoundary(func::FuncOp entry, CompiledModel &model) {
  Manifest &manifest = model.manifest;
  Expected<Boundary> boundary = Boundary::of(entry);
  if (!boundary)
    return boundary.takeError();
  for (const TypedPort &input : boundary->getInputs())
    manifest.inputs.push_back(input.port);
  for (const TypedPort &output : boundary->getOutputs())
    manifest.outputs.push_back(output.port);
  for (auto [index, state, initial] :
       llvm::enumerate(boundary->getState(), boundary->initialState)) {
    Port &port = manifest.state.emplace_back(state.port);
    port.initialFile = llvm::formatv("state{0}.npy", index);
    model.addFile(port.initialFile, encodeNpy(state.toDevice(initial)));
  }
  return Error::success();
}

/// Leaves only the declarations of the regions in `module`.
static LogicalResult emit(ModuleOp module, ModuleOp standIns,
                          const CompileSpec &spec, CompiledModel &model,
                          Messages &messages, const TranslationHooks &hooks) {
  Manifest &manifest = model.manifest;
  func::FuncOp entry = getEntryFunction(module);
  if (failed(messages.check(describeBoundary(entry, model))))
    return failure();
  manifest.cpuOps = listCpuOps(entry);
  // The partitioner says this first, unless the model came already divided.
  if (spec.requireNpu && !manifest.cpuOps.empty())
    return emitError(entry.getLoc())
           << manifest.cpuOps[0].op
           << " cannot run on the NPU: " << manifest.cpuOps[0].reason;

  for (func::FuncOp function : getRegionFunctions(module)) {
    if (function.isExternal())
      return function.emitError("region '")
             << function.getName()
             << "' has no body; compile the original model, or "
             << CompiledModel::kFloatFile;
    FailureOr<std::string> tosa = writeTosaFile(function);
    if (failed(tosa))
      return failure();
    std::string name = llvm::formatv("npu{0}.tosa", manifest.regions.size());
    manifest.regions.push_back({.tosaFile = name});
    model.addFile(name, std::move(*tosa));
    if (hooks.onRegion)
      hooks.onRegion(
          function, model.getFiles().at(name),
          standIns ? standIns.lookupSymbol<func::FuncOp>(function.getName())
                   : nullptr);
    reduceToDeclaration(function);
  }
  model.addFile(CompiledModel::kProgramFile, writeBytecode(module));
  return success();
}

/// Whatever this has to say on success, the plain lowering has said.
static LogicalResult lowerStandIns(OwnedModule &ir, const CompileSpec &spec,
                                   Stage start, Messages &messages) {
  Messages own;
  ScopedDiagnosticHandler handler = collectDiagnostics(ir.context.get(), own);
  Pipeline pipeline;
  if (failed(own.check(Pipeline::build(spec, start, {.buildsStandIns = true})
                           .moveInto(pipeline))) ||
      failed(pipeline.run(ir, Stage::Lowered, Stage::Lowered)))
    return messages.fail(own);
  return success();
}

LogicalResult translate(OwnedModule &ir, const CompileSpec &spec,
                        CompiledModel &model, Messages &messages,
                        const TranslationHooks &hooks) {
  // The end of the IR makes room for the accuracy's tensors and Vela's results.
  llvm::scope_exit releaseIr([&] { ir.reset(); });
  ScopedDiagnosticHandler handler =
      collectDiagnostics(ir.context.get(), messages);
  Stage start = getStage(*ir.module);
  Pipeline pipeline;
  if (failed(messages.check(Pipeline::build(spec, start).moveInto(pipeline))))
    return failure();
  const Target &target = llvm::cantFail(findTarget(spec.target));
  model.manifest.target = target.name;
  bool needsStandIns = hooks.onRegion && spec.runtimeWeights &&
                       gainsByRuntimeWeights(target) && start < Stage::Lowered;
  std::optional<OwnedModule> standIns;
  for (Stage stage : listStages(Stage::Imported, Stage::Lowered)) {
    if (stage == Stage::Lowered && needsStandIns)
      standIns.emplace(ir.clone());
    if ((stage == Stage::Imported || pipeline.has(stage)) &&
        (failed(pipeline.run(ir, stage, stage, hooks.passes)) ||
         failed(hooks.afterStage(stage))))
      return failure();
  }
  if (standIns && failed(lowerStandIns(*standIns, spec, start, messages)))
    return failure();
  return emit(*ir.module, standIns ? *standIns->module : nullptr, spec, model,
              messages, hooks);
}

} // namespace mlir::armedge
