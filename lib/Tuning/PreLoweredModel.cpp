#include "PreLoweredModel.h"
#include "armedge/Artifact/Ports.h"
#include "armedge/Conversion/Passes.h"
#include "armedge/Import/LoadModel.h"
#include "armedge/TosaFile/TosaFile.h"
#include "armedge/Tuning/PassWatcher.h"
#include "llvm/Support/Parallel.h"

namespace mlir::armedge {

Expected<std::optional<Cost>> PendingCost::wait() {
  if (!compiler)
    return std::nullopt;
  Expected<std::vector<CompiledRegion>> regions = compiler->wait();
  if (regions.errorIsA<VelaFailure>()) {
    llvm::consumeError(regions.takeError());
    return std::nullopt;
  }
  if (!regions)
    return regions.takeError();
  Cost cost;
  for (const CompiledRegion &region : *regions) {
    cost.cycles += region.vela.cost.cycles;
    cost.macs += region.vela.cost.macs;
    cost.sramBytes = std::max(cost.sramBytes, region.vela.cost.sramBytes);
    for (const Origin &origin : region.origins)
      cost.nodes.try_emplace(origin.node);
    for (const NpuOperation &operation : region.vela.profile) {
      const Origin *origin = region.getOrigin(operation);
      Cost::OfNode &node = cost.nodes[origin ? origin->node : ""];
      node.cycles += operation.cycles;
      node.sramBytes = std::max(node.sramBytes, operation.sramBytes);
    }
  }
  return cost;
}

Expected<Costs> estimateAll(size_t count,
                            function_ref<PendingCost(size_t)> start,
                            Progress &progress) {
  Costs costs;
  std::deque<PendingCost> running;
  while (costs.size() < count) {
    if (size_t next = costs.size() + running.size();
        next < count && running.size() < llvm::parallel::getThreadCount()) {
      running.push_back(start(next));
      continue;
    }
    if (Error error = running.front().wait().moveInto(costs.emplace_back()))
      return error;
    running.pop_front();
    progress.advance();
  }
  return costs;
}

static bool runsQuietly(ModuleOp module, Expected<std::string> pipeline) {
  Messages ignored;
  ScopedDiagnosticHandler handler =
      collectDiagnostics(module.getContext(), ignored);
  auto text = llvm::expectedToStdOptional(std::move(pipeline));
  return text && succeeded(runPipeline(module, *text));
}

std::optional<PreLoweredModel> PreLoweredModel::create(StringRef modelPath,
                                                       const CompileSpec &spec,
                                                       bool isRough) {
  PreLoweredModel draft;
  draft.spec = spec;
  draft.context = createContext();
  Messages ignored;
  ScopedDiagnosticHandler handler =
      collectDiagnostics(draft.context.get(), ignored);
  draft.module = loadModel(modelPath, draft.context.get());
  if (!draft.module)
    return std::nullopt;
  Stage stage = getStage(*draft.module);
  PassWatcher watcher(*draft.module);
  if (stage == Stage::Lowered ||
      !runsQuietly(*draft.module, buildDraftPipeline(spec, stage, isRough)))
    return std::nullopt;
  return draft;
}

PendingCost PreLoweredModel::estimate(ArrayRef<std::string> alternatives,
                                      Vela &vela, VelaJob job,
                                      Budget budget) const {
  static constexpr double kSecondsToStart = 0.45, kSecondsPerByte = 3e-7,
                          kSecondsPerOp = 5e-4;
  CompileSpec variant = spec;
  variant.alternatives = alternatives;
  OwningOpRef<ModuleOp> lowered = module.get().clone();
  PendingCost estimation;
  if (!runsQuietly(*lowered, buildLoweringPipeline(variant)))
    return estimation;
  if (auto offered = lowered.get()->getAttrOfType<ArrayAttr>(kAlternativesMark))
    for (StringRef text : offered.getAsValueRange<StringAttr>())
      estimation.offered.push_back(text.str());

  Messages ignored;
  ScopedDiagnosticHandler handler = collectDiagnostics(context.get(), ignored);
  job.wantsProfile = true;
  auto compiler = std::make_unique<RegionCompiler>(
      vela, std::move(job), budget, RegionCompiler::Purpose::Trial);
  for (func::FuncOp function : getRegionFunctions(*lowered)) {
    if (function.isExternal())
      return estimation;
    FailureOr<std::string> tosa = writeTosaFile(function);
    if (failed(tosa))
      return estimation;
    estimation.expectedSeconds +=
        kSecondsToStart + kSecondsPerByte * double(tosa->size()) +
        kSecondsPerOp * double(function.front().getOperations().size());
    compiler->start(function, std::make_shared<std::string>(std::move(*tosa)));
  }
  estimation.compiler = std::move(compiler);
  return estimation;
}

} // namespace mlir::armedge
