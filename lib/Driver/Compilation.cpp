#include "Compilation.h"

#include "armedge/Analysis/Work.h"
#include "armedge/Artifact/CheckBinary.h"
#include "armedge/Artifact/Ports.h"
#include "armedge/Data/Npy.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Ops.h"
#include "armedge/Measure/Accuracy.h"
#include "armedge/Measure/NoiseWarning.h"
#include "armedge/Support/Progress.h"
#include "armedge/TosaFile/TosaFile.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Path.h"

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

static std::string getRemedy(const CompileSpec &spec, Stage stage) {
  if (stage >= Stage::Annotated)
    return "prepare the model with more bits for the layers that need them";
  return llvm::formatv(
      "try {0}--min-sqnr 25, which gives 16 bits to the layers that need them",
      spec.goal == Goal::None ? "--optimize accuracy, or " : "");
}

Compilation::Compilation(OwnedModule &ir, const CompileSpec &spec,
                         const CompileOptions &options,
                         const VelaSession &session, Messages &messages)
    : ir(ir), spec(spec), options(options), session(session),
      messages(messages), start(getStage(*ir.module)) {
  if (session.vela)
    regionCompiler = std::make_unique<RegionCompiler>(
        *session.vela, session.job, session.budget);
}

void Compilation::describeTarget() {
  manifest.target = llvm::cantFail(findTarget(spec.target)).name;
  if (!session.vela)
    return;
  manifest.systemConfig = session.job.systemConfig;
  manifest.memoryMode = session.job.memoryMode;
  manifest.velaConfig = llvm::sys::path::filename(options.velaConfig);
  manifest.sramBudget = options.sramBudget;
  manifest.flashBudget = options.flashBudget;
}

LogicalResult Compilation::keepFloatGraph(ModuleOp module) {
  std::string pipeline;
  if (failed(messages.check(buildReferencePipeline(spec).moveInto(pipeline))))
    return failure();
  // The copy shares the weights.
  OwningOpRef<ModuleOp> reference = module.clone();
  if (failed(runPipeline(*reference, pipeline)))
    return failure();
  work = estimateTotalWork(*reference);
  model.addFile(CompiledModel::kFloatFile, writeBytecode(*reference));
  return success();
}

LogicalResult Compilation::runStages(std::vector<PassRecord> *passes) {
  Pipeline pipeline;
  if (failed(messages.check(Pipeline::build(spec, start).moveInto(pipeline))) ||
      (start <= Stage::Annotated && failed(keepFloatGraph(*ir.module))))
    return failure();
  auto runFails = [&](Stage first, Stage last) {
    return failed(pipeline.run(ir, first, last, passes));
  };
  auto getEntry = [&] { return getEntryFunction(*ir.module); };
  bool calibrates =
      pipeline.has(Stage::Calibrated) && !spec.calibration.empty();
  bool compares = calibrates && options.profileLayers;

  if (runFails(Stage::Prepared, Stage::Calibrated) ||
      (compares && failed(messages.check(
                       profiler.traceFloat(getEntry(), spec.calibration)))))
    return failure();
  if (calibrates && warnsOfNoise)
    calibrated.emplace(ir.clone());

  if (runFails(Stage::Quantized, Stage::Quantized) ||
      (compares && failed(messages.check(profiler.compareWithFloat(
                       getEntry(), spec.calibration)))) ||
      runFails(Stage::Shaped, Stage::Shaped))
    return failure();
  if (options.profileLayers && pipeline.has(Stage::Outlined))
    profiler.listLayers(getEntry());
  return failure(runFails(Stage::Outlined, Stage::Lowered));
}

Error Compilation::describeBoundary(func::FuncOp entry) {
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
LogicalResult Compilation::emit(ModuleOp module) {
  func::FuncOp entry = getEntryFunction(module);
  if (failed(messages.check(describeBoundary(entry))))
    return failure();
  manifest.cpuOps = listCpuOps(entry);
  if (options.profileLayers)
    profiler.addCpuOps(entry);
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
    if (regionCompiler)
      regionCompiler->start(function, model.getFiles().at(name));
    reduceToDeclaration(function);
  }
  model.addFile(CompiledModel::kProgramFile, writeBytecode(module));
  return success();
}

Error Compilation::measureAccuracy(size_t sampleLimit) {
  if (spec.calibration.empty() ||
      !model.getFiles().contains(CompiledModel::kFloatFile))
    return Error::success();
  if (Error error = StoredProgram::load(model, CompiledModel::kProgramFile)
                        .moveInto(program))
    return error;
  Expected<Accuracy> accuracy =
      Accuracy::measure(model, *program, spec.calibration, sampleLimit);
  if (!accuracy)
    return accuracy.takeError();
  if (accuracy->samplesAreAlike)
    messages.warn("the calibration samples are all alike, so other inputs may "
                  "be clipped; calibrate on varied, real data");
  for (const std::string &text : accuracy->hiddenErrors)
    messages.warn(text);
  manifest.sqnrSamples = accuracy->sampleCount;
  for (auto [output, db] : llvm::zip(manifest.outputs, accuracy->sqnrDb))
    output.sqnrDb = db;
  return Error::success();
}

/// The folder holds the graph that its binary was compiled from.
Error Compilation::adoptRepair(size_t region, RepairedGraph graph) {
  Expected<std::string> program = replaceOrigins(
      *model.getFiles().at(CompiledModel::kProgramFile), region, graph.sources);
  if (!program)
    return program.takeError();
  model.addFile(CompiledModel::kProgramFile, std::move(*program));
  model.addFile(manifest.regions[region].tosaFile, std::move(graph.tosa));
  return Error::success();
}

Error Compilation::collectBinaries() {
  if (!regionCompiler)
    return Error::success();
  // The graphs run while Vela still does.
  std::vector<TestVectors> vectors =
      makeTestVectors(model, spec.calibration, std::move(program));
  Expected<std::vector<CompiledRegion>> results = regionCompiler->wait(vectors);
  isMiscompiled = results.errorIsA<WrongBinary>();
  if (!results)
    return results.takeError();
  for (auto [index, region, result] :
       llvm::enumerate(manifest.regions, *results)) {
    region.binaryFile = llvm::formatv("npu{0}.bin", index);
    region.cost = result.vela.cost;
    region.scratchBytes = result.vela.program.scratchSize;
    region.fastScratchBytes = result.vela.program.fastScratchSize;
    region.binaryBytes = result.binary.size();
    region.velaFlags = result.flags;
    if (options.profileLayers)
      profiler.addRegion(result);
    model.addFile(region.binaryFile, std::move(result.binary));
    merge(manifest.verification, result.verification);
    if (result.repaired)
      if (Error error = adoptRepair(index, std::move(*result.repaired)))
        return error;
  }
  if (manifest.verification && !manifest.verification->isVerified())
    messages.warn(
        "the binary is not verified: " + manifest.verification->obstacle +
        "; compare it with `armedge run` on the device");
  return Error::success();
}

void Compilation::warnIfSplit() {
  const CpuOp *cause = manifest.findCauseOfSplit();
  std::string blame = cause ? llvm::formatv(", because of {0} in '{1}'",
                                            cause->op, cause->layer)
                            : std::string();
  if (manifest.regions.empty())
    messages.warn("no part of the model runs on the NPU" + blame);
  else if (cause)
    messages.warn(llvm::formatv(
        "the model is split: the CPU must run {0} of its ops{1}; model.json "
        "lists them under cpu_ops, and --require-npu makes this an error",
        manifest.cpuOps.size(), blame));
}

LogicalResult Compilation::translate(std::vector<PassRecord> *passes) {
  // The end of the IR makes room for the accuracy's tensors and Vela's results.
  llvm::scope_exit releaseIr([&] { ir.reset(); });
  ScopedDiagnosticHandler handler =
      collectDiagnostics(ir.context.get(), messages);
  return failure(failed(runStages(passes)) || failed(emit(*ir.module)));
}

FailureOr<std::vector<double>> Compilation::runTrial() {
  if (failed(translate(nullptr)))
    return failure();
  Progress progress("Trying a mix of precisions");
  if (failed(messages.check(measureAccuracy(Accuracy::kMaxSamples))))
    return failure();
  std::vector<double> sqnrDb;
  for (const Port &output : manifest.outputs)
    // One with no value to compare asks for no bits.
    if (manifest.sqnrSamples > 0)
      sqnrDb.push_back(output.sqnrDb.value_or(Manifest::kSqnrLimitDb));
  return sqnrDb;
}

FailureOr<CompiledModel> Compilation::run(std::vector<PassRecord> *passes) {
  describeTarget();
  warnsOfNoise = !options.minSqnrDb;
  if (failed(translate(passes)))
    return failure();
  Progress progress(regionCompiler ? "Running Vela" : "Measuring accuracy");
  // An SQNR that was asked for is shown as the search measured it.
  size_t samples = options.minSqnrDb
                       ? Accuracy::kMaxSamples
                       : Accuracy::chooseSampleCount(work, manifest.outputs);
  if (failed(messages.check(measureAccuracy(samples))))
    return failure();
  if (warnsOfNoise)
    warnOfPoorSqnr(calibrated ? *calibrated->module : nullptr, spec.calibration,
                   getRemedy(spec, start), manifest, messages);
  calibrated.reset();
  if (failed(messages.check(collectBinaries())))
    return failure();
  profiler.finish(manifest);
  warnIfSplit();
  return std::move(model);
}

} // namespace mlir::armedge
