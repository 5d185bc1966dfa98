#include "PreLoweredModel.h"
#include "armedge/Artifact/Ports.h"
#include "armedge/Conversion/Passes.h"
#include "armedge/TosaFile/TosaFile.h"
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

std::optional<PreLoweredModel>
PreLoweredModel::create(const OwnedModule &source, const CompileSpec &spec,
                        bool isRough) {
  Stage start = getStage(*source.module);
  OwnedModule ir = source.clone();
  ScopedDiagnosticHandler silence(ir.context.get(), [](Diagnostic &) {});
  auto pipeline = llvm::expectedToStdOptional(
      Pipeline::build(spec, start, {.quickSamples = isRough ? 2 : 0}));
  if (start == Stage::Lowered || !pipeline ||
      failed(pipeline->run(ir, Stage::Prepared, Stage::Outlined)))
    return std::nullopt;
  return PreLoweredModel(std::move(ir), spec, start);
}

PendingCost PreLoweredModel::estimate(ArrayRef<std::string> alternatives,
                                      Vela &vela, VelaJob job,
                                      Budget budget) const {
  // Vela's time is counted as the multiplications that the host does meanwhile.
  static constexpr double kWorkToStart = 1.8e10, kWorkPerByte = 1.2e4,
                          kWorkPerOp = 2e7;
  CompileSpec variant = spec;
  variant.alternatives = alternatives;
  OwnedModule copy = ir.clone();
  ModuleOp lowered = *copy.module;
  ScopedDiagnosticHandler silence(copy.context.get(), [](Diagnostic &) {});
  PendingCost pending;
  auto pipeline = llvm::expectedToStdOptional(Pipeline::build(
      variant, start,
      {.listsAlternatives = true, .buildsStandIns = spec.runtimeWeights}));
  if (!pipeline || failed(pipeline->run(copy, Stage::Lowered, Stage::Lowered)))
    return pending;
  if (auto offered = lowered->getAttrOfType<ArrayAttr>(kAlternativesMark))
    for (StringRef text : offered.getAsValueRange<StringAttr>())
      pending.offered.push_back(text.str());

  job.wantsProfile = true;
  auto compiler = std::make_unique<RegionCompiler>(
      vela, std::move(job), budget, RegionCompiler::Purpose::Trial);
  for (func::FuncOp function : getRegionFunctions(lowered)) {
    if (function.isExternal())
      return pending;
    FailureOr<std::string> tosa = writeTosaFile(function);
    if (failed(tosa))
      return pending;
    pending.expectedWork +=
        kWorkToStart + kWorkPerByte * double(tosa->size()) +
        kWorkPerOp * double(function.front().getOperations().size());
    compiler->start(function, std::make_shared<std::string>(std::move(*tosa)));
  }
  pending.compiler = std::move(compiler);
  return pending;
}

} // namespace mlir::armedge
