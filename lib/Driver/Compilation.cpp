#include "Compilation.h"

#include "Translation.h"
#include "armedge/Artifact/CheckBinary.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/RuntimeWeights.h"
#include "armedge/Export/Emit.h"
#include "armedge/Support/Progress.h"
#include "llvm/Support/Path.h"

namespace mlir::armedge {

Compilation::Compilation(OwnedModule ir, CompileSpec spec,
                         const CompileOptions &options,
                         const VelaSession &session)
    : ir(std::move(ir)), spec(std::move(spec)), options(options),
      session(session) {
  auto cutBands = [this](ModuleOp region, int64_t bytes) {
    return runPipeline(region,
                       llvm::cantFail(buildBandPipeline(this->spec, bytes)));
  };
  if (session.vela)
    regionCompiler = std::make_unique<RegionCompiler>(
        *session.vela, session.job, session.budget,
        RegionCompiler::Purpose::Result, cutBands);
}

void Compilation::describeTarget() {
  if (!session.vela)
    return;
  manifest.board = options.board;
  manifest.systemConfig = session.job.systemConfig;
  manifest.memoryMode = session.job.memoryMode;
  manifest.velaConfig = llvm::sys::path::filename(options.velaConfig);
  manifest.keepsWeightsInSram = session.job.keepsWeightsInSram;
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
  model.addFile(CompiledModel::kFloatFile, writeBytecode(*reference));
  return success();
}

LogicalResult Compilation::afterStage(Stage stage) {
  func::FuncOp entry = getEntryFunction(*ir.module);
  bool profiles = options.profileLayers;
  switch (stage) {
  case Stage::Imported:
    return getStage(*ir.module) <= Stage::Annotated ? keepFloatGraph(*ir.module)
                                                    : success();
  case Stage::Calibrated:
    if (spec.calibration.empty())
      break;
    calibrated.emplace(ir.clone());
    if (profiles)
      return messages.check(profiler.traceFloat(entry, spec.calibration));
    break;
  case Stage::Quantized:
    if (profiles && calibrated)
      return messages.check(profiler.compareWithFloat(entry, spec.calibration));
    break;
  case Stage::Shaped:
    if (profiles)
      profiler.listLayers(entry);
    break;
  case Stage::Lowered:
    if (profiles)
      profiler.addCpuOps(entry);
    break;
  default:
    break;
  }
  return success();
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

static void addBinary(CompiledModel &model, size_t index,
                      CompiledRegion result) {
  NpuRegion &region = model.manifest.regions[index];
  region.binaryFile = llvm::formatv("npu{0}.bin", index);
  region.cost = result.vela.cost;
  region.scratchBytes = result.vela.program.scratchSize;
  region.fastScratchBytes = result.vela.program.fastScratchSize;
  region.binaryBytes = result.binary.size();
  region.velaFlags = result.flags;
  region.runtimeProducts = result.runtimeProducts;
  model.addFile(region.binaryFile, std::move(result.binary));
}

static void warnOfPlainProducts(ArrayRef<CompiledRegion> regions,
                                Messages &messages) {
  bool hasAny = false;
  for (const CompiledRegion &region : regions) {
    hasAny |= region.runtimeProducts > 0 || !region.standInFailure.empty();
    if (!region.standInFailure.empty())
      messages.warn("--runtime-weights failed, so the products of a region "
                    "are plain and slow: " +
                    region.standInFailure +
                    "; try another memory mode or budget, or leave it out");
  }
  if (!hasAny)
    messages.warn("--runtime-weights has no effect, since no matrix product "
                  "of this model would gain; leave it out");
}

Error Compilation::collectBinaries() {
  if (!regionCompiler)
    return Error::success();
  // The graphs run while Vela still does.
  std::vector<TestVectors> vectors = makeTestVectors(model, spec.calibration);
  auto measure = [&](ArrayRef<CompiledRegion> binaries) {
    CompiledModel draft = model;
    for (auto [index, binary] : llvm::enumerate(binaries))
      addBinary(draft, index, binary);
    return measureFormats(draft, options.formats);
  };
  Expected<std::vector<CompiledRegion>> results =
      regionCompiler->wait(vectors, measure);
  isMiscompiled = results.errorIsA<WrongBinary>();
  isOverBudget = results.errorIsA<OverBudget>();
  if (!results)
    return results.takeError();
  const Target &target = llvm::cantFail(findTarget(manifest.target));
  if (auto warning =
          regionCompiler->getBudget().compareWithChips(*results, target))
    messages.warn(*warning);
  if (spec.runtimeWeights && gainsByRuntimeWeights(target))
    warnOfPlainProducts(*results, messages);
  for (auto [index, result] : llvm::enumerate(*results)) {
    if (options.profileLayers)
      profiler.addRegion(result);
    merge(manifest.verification, result.verification);
    if (auto repaired = std::exchange(result.repaired, std::nullopt))
      if (Error error = adoptRepair(index, std::move(*repaired)))
        return error;
    addBinary(model, index, std::move(result));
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

LogicalResult Compilation::start(bool recordsPasses) {
  describeTarget();
  auto startVela = [&](func::FuncOp region,
                       std::shared_ptr<const std::string> tosa,
                       func::FuncOp standIn) {
    if (regionCompiler)
      regionCompiler->start(region, std::move(tosa), standIn);
  };
  return translate(ir, spec, model, messages,
                   {std::bind_front(&Compilation::afterStage, this), startVela,
                    recordsPasses ? &passes : nullptr});
}

int64_t Compilation::waitForCycles() {
  return regionCompiler ? regionCompiler->waitForCycles() : 0;
}

bool Compilation::isShortOfSram() {
  return regionCompiler && regionCompiler->isShortOfSram();
}

LogicalResult Compilation::finish() {
  calibrated.reset();
  Progress progress("Running Vela");
  if (failed(messages.check(collectBinaries())))
    return failure();
  profiler.finish(manifest);
  warnIfSplit();
  return success();
}

} // namespace mlir::armedge
