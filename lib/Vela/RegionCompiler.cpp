#include "armedge/Vela/RegionCompiler.h"

#include "BisectFailure.h"
#include "Repair.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Parallel.h"

namespace mlir::armedge {

RegionCompiler::RegionCompiler(Vela &vela, VelaJob job, Budget budget,
                               Purpose purpose)
    : vela(vela), job(std::move(job)), budget(budget),
      isTrial(purpose == Purpose::Trial),
      pool(isTrial ? llvm::hardware_concurrency(1) : llvm::parallel::strategy) {
  this->job.wantsProfile |= budget.isSet();
}

Error RegionCompiler::explain(const Task &task, VelaJob failed,
                              Error error) const {
  const Origin *culprit =
      !isTrial && error.isA<VelaFailure>() && !error.isA<MismatchedTensors>()
          ? findFailingLayer(vela, std::move(failed), task.origins)
          : nullptr;
  if (!culprit && !job.extraFlags.empty() && !isTrial)
    return makeError("{0}; check '{1}' against `vela --help`, with one "
                     "--vela-flag for each word",
                     toString(std::move(error)),
                     llvm::join(job.extraFlags, "', '"));
  if (!culprit)
    return error;
  return makeError("{0}: cannot compile this {1} for {2}: {3}; change the "
                   "layer, or keep it on the CPU with a rule in --quant-config",
                   culprit->description, culprit->op, job.accelerator,
                   toString(std::move(error)));
}

Expected<CompiledRegion>
RegionCompiler::attempt(const Task &task, ArrayRef<std::string> flags) const {
  VelaJob regionJob = job;
  regionJob.tosa = *task.graph.tosa;
  llvm::append_range(regionJob.extraFlags, flags);
  Expected<CompiledRegion> region = task.graph.compile(vela, regionJob);
  if (region)
    region->origins = task.origins;
  else if (flags.empty())
    return explain(task, std::move(regionJob), region.takeError());
  return region;
}

void RegionCompiler::start(func::FuncOp function,
                           std::shared_ptr<const std::string> tosa) {
  Task &task = tasks.emplace_back(Task{RegionGraph(function, std::move(tosa))});
  for (Operation &op : function.front().without_terminator())
    task.origins.push_back(Origin::of(&op));

  pool.async([this, &task] {
    if (hasFailed)
      return;
    auto compile = [&](ArrayRef<std::string> flags) {
      return attempt(task, flags);
    };
    if (Error error = budget.search(compile).moveInto(task.result)) {
      task.isModelAtFault = error.isA<VelaFailure>();
      task.error = toString(std::move(error));
      hasFailed = true;
    }
  });
}

Error RegionCompiler::verify(Task &task, const TestVectors &vectors) const {
  CompiledRegion &region = task.result;
  Check check = checkBinary(region.binary, region.vela.program.fastScratchSize,
                            job.accelerator, vectors);
  if (!check.fault) {
    region.verification = std::move(check.verification);
    return Error::success();
  }
  if (check.fault->isOfModel)
    return llvm::createStringError(check.fault->description);
  VelaJob failed = job;
  failed.tosa = *task.graph.tosa;
  failed.extraFlags = region.flags;
  if (Error error =
          repairRegion(vela, failed, task.origins, vectors, *check.fault)
              .moveInto(region))
    return error;
  task.origins = llvm::to_vector_of<Origin, 0>(llvm::map_range(
      region.repaired->sources, [&](size_t op) { return task.origins[op]; }));
  region.origins = task.origins;
  return Error::success();
}

int64_t RegionCompiler::waitForCycles() {
  pool.wait();
  int64_t cycles = 0;
  for (const Task &task : tasks)
    cycles += task.result.vela.cost.cycles;
  return hasFailed ? 0 : cycles;
}

Expected<std::vector<CompiledRegion>>
RegionCompiler::wait(ArrayRef<TestVectors> vectors) {
  pool.wait();
  for (Task &task : tasks) {
    if (task.isModelAtFault)
      return llvm::make_error<VelaFailure>(task.error);
    if (!task.error.empty())
      return llvm::createStringError(task.error);
  }
  std::vector<CompiledRegion> results;
  for (auto [index, task] : llvm::enumerate(tasks)) {
    if (Error error = isTrial ? Error::success() : verify(task, vectors[index]))
      return error;
    results.push_back(std::move(task.result));
  }
  if (Error error = budget.check(results))
    return isTrial ? llvm::make_error<VelaFailure>(toString(std::move(error)))
                   : std::move(error);
  return results;
}

} // namespace mlir::armedge
