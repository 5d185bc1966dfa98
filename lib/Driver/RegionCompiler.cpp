#include "RegionCompiler.h"

#include "Culprit.h"
#include "armedge/Dialect/Types.h"
#include "mlir/IR/Matchers.h"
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

/// The values on which a result of `function` depends.
static DenseSet<Value> findLiveValues(func::FuncOp function) {
  DenseSet<Value> live;
  auto isLive = [&](Value value) { return live.contains(value); };
  for (Operation &op : llvm::reverse(function.front()))
    if (op.getNumResults() == 0 || llvm::any_of(op.getResults(), isLive))
      op.walk([&](Operation *user) { live.insert_range(user->getOperands()); });
  return live;
}

static GraphTensor describe(Value value, bool isUsed) {
  return {Shape(getShape(value)),
          getByteWidth(getStorageDType(value.getType())), isUsed};
}

/// Vela tells the weights that each operation reads, but stores them only once
/// for all steps of a loop or parts of a layer.
void RegionCompiler::countWeightsOnce(const Task &task, VelaResult &result) {
  DenseSet<std::pair<size_t, int64_t>> seen;
  for (NpuOperation &operation : result.profile)
    if (size_t index = operation.tosaIndex;
        index < task.weightOwners.size() &&
        !seen.insert({task.weightOwners[index], operation.weightBytes}).second)
      operation.weightBytes = 0;
}

Error RegionCompiler::explain(const Task &task, VelaJob failed,
                              Error error) const {
  const Origin *culprit =
      !isTrial && error.isA<VelaFailure>()
          ? findCulprit(vela, std::move(failed), task.origins)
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
  regionJob.tosa = *task.tosa;
  llvm::append_range(regionJob.extraFlags, flags);
  CompiledRegion region{.flags = regionJob.extraFlags, .origins = task.origins};
  if (Error error = vela.compile(regionJob).moveInto(region.vela))
    return flags.empty() ? explain(task, std::move(regionJob), std::move(error))
                         : std::move(error);
  if (Error error = matchGraphTensors(region.vela, task.inputs, task.outputs))
    return error;
  countWeightsOnce(task, region.vela);
  region.binary = writeContainer(region.vela.program);
  return region;
}

void RegionCompiler::start(func::FuncOp function,
                           std::shared_ptr<const std::string> tosa) {
  Task &task = tasks.emplace_back(Task{std::move(tosa)});
  DenseSet<Value> live = findLiveValues(function);
  for (Value input : function.getArguments())
    task.inputs.push_back(describe(input, live.contains(input)));
  for (Value output : function.front().getTerminator()->getOperands())
    task.outputs.push_back(describe(output, /*isUsed=*/true));
  DenseMap<Attribute, size_t> owners;
  for (Operation &op : function.front().without_terminator()) {
    size_t owner = task.origins.size();
    Attribute weights;
    if (op.getNumOperands() > 1 &&
        matchPattern(op.getOperand(1), m_Constant(&weights)))
      owner = owners.try_emplace(weights, owner).first->second;
    task.weightOwners.push_back(owner);
    task.origins.push_back(Origin::of(&op));
  }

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

Expected<std::vector<CompiledRegion>> RegionCompiler::wait() {
  pool.wait();
  std::vector<CompiledRegion> results;
  for (Task &task : tasks) {
    if (task.isModelAtFault)
      return llvm::make_error<VelaFailure>(task.error);
    if (!task.error.empty())
      return llvm::createStringError(task.error);
    results.push_back(std::move(task.result));
  }
  if (Error error = budget.check(results))
    return isTrial ? llvm::make_error<VelaFailure>(toString(std::move(error)))
                   : std::move(error);
  return results;
}

} // namespace mlir::armedge
