#include "armedge/Vela/RegionCompiler.h"

#include "BisectFailure.h"
#include "Refiner.h"
#include "Repair.h"
#include "armedge/TosaFile/TosaFile.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Parallel.h"

namespace mlir::armedge {

RegionCompiler::RegionCompiler(Vela &vela, VelaJob job, Budget budget,
                               Purpose purpose, BandCutter cutBands)
    : vela(vela), job(std::move(job)), budget(budget),
      isTrial(purpose == Purpose::Trial), cutBands(std::move(cutBands)),
      pool(isTrial ? llvm::hardware_concurrency(1) : llvm::parallel::strategy) {
  this->job.wantsProfile |= budget.isSet();
  this->budget.keepsWeightsInSram = this->job.keepsWeightsInSram;
}

Error RegionCompiler::explain(const Task &task, VelaJob failed,
                              Error error) const {
  if (error.isA<MismatchedTensors>())
    return error;
  const Origin *culprit =
      !isTrial && error.isA<VelaFailure>()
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
  else if (flags.empty() && !task.plain)
    return explain(task, std::move(regionJob), region.takeError());
  return region;
}

static Origin getSizedOrigin(Operation &op) {
  Origin origin = Origin::of(&op);
  auto note = [](Value value, bool isConstant, int64_t &most) {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    if (type && type.hasStaticShape() &&
        matchPattern(value, m_Constant()) == isConstant)
      most = std::max(most, type.getNumElements());
  };
  for (Value result : op.getResults())
    note(result, /*isConstant=*/false, origin.resultElements);
  for (Value operand : op.getOperands())
    note(operand, /*isConstant=*/true, origin.constantElements);
  return origin;
}

RegionCompiler::Task
RegionCompiler::makeTask(func::FuncOp function,
                         std::shared_ptr<const std::string> tosa) {
  Task task{RegionGraph(function, std::move(tosa))};
  for (Operation &op : function.front().without_terminator())
    task.origins.push_back(getSizedOrigin(op));
  return task;
}

void RegionCompiler::start(func::FuncOp function,
                           std::shared_ptr<const std::string> tosa,
                           func::FuncOp standIn) {
  Task &task = tasks.emplace_back(makeTask(function, std::move(tosa)));
  if (standIn && StandIns(standIn).countProducts() > 0)
    if (FailureOr<std::string> file = writeTosaFile(standIn); succeeded(file)) {
      auto plain = std::make_unique<Task>(std::move(task));
      task = makeTask(standIn, std::make_shared<std::string>(std::move(*file)));
      task.plain = std::move(plain);
    }
  search(task, budget);
}

void RegionCompiler::giveUpStandIn(Task &task, std::string reason) {
  std::unique_ptr<Task> plain = std::move(task.plain);
  plain->limits = task.limits;
  plain->standInFailure = std::move(reason);
  task = std::move(*plain);
}

Error RegionCompiler::searchNow(Task &task) const {
  auto compile = [&](ArrayRef<std::string> flags) {
    return attempt(task, flags);
  };
  Error error = task.limits.search(compile).moveInto(task.result);
  if (!task.plain || !error.isA<VelaFailure>())
    return error;
  giveUpStandIn(task, toString(std::move(error)));
  return searchNow(task);
}

void RegionCompiler::search(Task &task, const Budget &limits) {
  task.limits = limits;
  task.unrefined.reset();
  pool.async([this, &task] {
    if (hasFailed)
      return;
    if (Error error = searchNow(task)) {
      task.isModelAtFault = error.isA<VelaFailure>();
      task.error = toString(std::move(error));
      hasFailed = true;
    }
  });
}

Error RegionCompiler::refine(Task &task) {
  // Only the plain graph can be cut into bands.
  if (!isTrial && task.plain && task.limits.getSramExcess(task.result) > 0) {
    giveUpStandIn(task, "they exceed the SRAM budget");
    if (Error error = searchNow(task))
      return error;
  }
  const Budget &limits = task.limits;
  if (isTrial || task.unrefined ||
      !(limits.wantsFewestCycles || limits.wantsLeastSram ||
        limits.getSramExcess(task.result) > 0))
    return Error::success();
  if (!task.refiner)
    task.refiner = std::make_shared<Refiner>(
        vela, job, task.graph, task.origins, task.plain ? nullptr : cutBands);
  task.unrefined = task.result;
  return task.refiner->refine(limits, *task.unrefined).moveInto(task.result);
}

Error RegionCompiler::verify(Task &task, const TestVectors &vectors) {
  CompiledRegion &region = task.result;
  Check check = checkBinary(region.binary, region.vela.program.fastScratchSize,
                            job.accelerator, vectors);
  if (!check.fault) {
    region.verification = std::move(check.verification);
    return Error::success();
  }
  if (check.fault->isOfModel)
    return llvm::createStringError(check.fault->description);
  auto retreat = [&] {
    region = *std::exchange(task.unrefined, std::nullopt);
    return verify(task, vectors);
  };
  // Another schedule is cheaper than a repair, but only bands give their size.
  std::optional<RepairedGraph> banded = region.repaired;
  if (task.unrefined && !banded)
    return retreat();
  if (task.plain) {
    giveUpStandIn(task,
                  "the patched binary is wrong: " + check.fault->description);
    if (Error error = searchNow(task))
      return error;
    if (Error error = refine(task))
      return error;
    return verify(task, vectors);
  }
  VelaJob failed = job;
  failed.tosa = banded ? banded->tosa : *task.graph.tosa;
  failed.extraFlags = region.flags;
  if (Error error =
          repairRegion(vela, failed, region.origins, vectors, *check.fault)
              .moveInto(region)) {
    if (!banded)
      return error;
    llvm::consumeError(std::move(error));
    return retreat();
  }
  if (banded)
    for (size_t &source : region.repaired->sources)
      source = banded->sources[source];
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

bool RegionCompiler::isShortOfSram() {
  pool.wait();
  return !hasFailed && llvm::any_of(tasks, [](const Task &task) {
    return task.limits.getSramExcess(task.result) > 0;
  });
}

Error RegionCompiler::waitForSearches() {
  pool.wait();
  for (Task &task : tasks) {
    if (task.isModelAtFault)
      return llvm::make_error<VelaFailure>(task.error);
    if (!task.error.empty())
      return llvm::createStringError(task.error);
  }
  for (Task &task : tasks)
    if (Error error = refine(task))
      return error;
  return Error::success();
}

/// Only the binaries tell what a form adds to them, and other binaries may
/// change that again.
Error RegionCompiler::makeRoom(FormMeter meter) {
  constexpr int kRounds = 3;
  bool isSearching = true;
  for (int round = 0; isSearching && round < kRounds; ++round) {
    std::vector<CompiledRegion> results;
    results.reserve(tasks.size());
    for (const Task &task : tasks)
      results.push_back(task.result);
    Expected<std::vector<MemoryUse>> forms = meter(results);
    if (!forms)
      return forms.takeError();
    isSearching = false;
    for (auto [index, task] : llvm::enumerate(tasks))
      if (auto limits = budget.leaveRoom(results, *forms, index, task.limits)) {
        search(task, *limits);
        isSearching = true;
      }
    if (Error error = waitForSearches())
      return error;
  }
  return Error::success();
}

Expected<std::vector<CompiledRegion>>
RegionCompiler::wait(ArrayRef<TestVectors> vectors, FormMeter meter) {
  bool measures = meter && budget.isSet();
  if (Error error = waitForSearches())
    return error;
  if (Error error = measures ? makeRoom(meter) : Error::success())
    return error;
  std::vector<CompiledRegion> results;
  for (auto [index, task] : llvm::enumerate(tasks)) {
    if (Error error = isTrial ? Error::success() : verify(task, vectors[index]))
      return error;
    task.result.standInFailure = task.standInFailure;
    results.push_back(std::move(task.result));
  }
  std::vector<MemoryUse> forms;
  if (Error error =
          measures ? meter(results).moveInto(forms) : Error::success())
    return error;
  if (Error error = budget.check(results, forms))
    return isTrial ? llvm::make_error<VelaFailure>(toString(std::move(error)))
                   : llvm::make_error<OverBudget>(toString(std::move(error)));
  return results;
}

} // namespace mlir::armedge
