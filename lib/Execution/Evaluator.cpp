#include "Models.h"
#include "armedge/Dialect/StoredTensor.h"

namespace mlir::armedge {

namespace {

using Tensors = Evaluator::Tensors;

/// Far more than a loop on a microcontroller has time for.
constexpr int64_t kMaxIterations = 100'000;

class Schedule;

/// An op, with its values as positions in the list of a run's tensors.
struct Step {
  Operation *op;
  SmallVector<unsigned, 3> operands;
  unsigned firstResult;
  /// The values that no later step reads.
  SmallVector<unsigned, 2> released;
  /// The data of a stored tensor, loaded once.
  HostTensor stored;
  /// None for control flow, a call or an assertion.
  std::optional<PreparedOp> kernel;
  /// Whether the result is the operand. Half of the ops that calibration runs
  /// are observers.
  bool passesOn = false;
  /// The branches of control flow, or the body of a callee.
  SmallVector<const Schedule *, 2> regions;
};

/// The steps of one region.
class Schedule {
public:
  Expected<Tensors> run(Operands arguments,
                        const Evaluator::Hooks &hooks) const;

  Block *block = nullptr;
  std::vector<Step> steps;
  SmallVector<unsigned> results;
  unsigned numValues = 0;
  bool isComplete = false;
};

class RegionEvaluator final : public Evaluator {
public:
  explicit RegionEvaluator(Hooks hooks) : hooks(std::move(hooks)) {}

  Expected<Tensors> run(Operands arguments) const override {
    return entry->run(arguments, hooks);
  }

  /// With `lastResults`, leaves out the others and what only they need.
  Expected<const Schedule *>
  getSchedule(Region &region, Operation *user,
              std::optional<size_t> lastResults = std::nullopt);

  const Schedule *entry = nullptr;

private:
  Error prepare(Step &step);

  Hooks hooks;
  DenseMap<Region *, std::unique_ptr<Schedule>> schedules;
};

} // namespace

static bool isTrue(const HostTensor &condition) {
  return llvm::all_of(condition.cast(DType::Bool).values<bool>(),
                      [](bool flag) { return flag; });
}

static Expected<Tensors> runLoop(const Step &step, Operands operands,
                                 const Evaluator::Hooks &hooks) {
  Tensors state(operands);
  for (int64_t iteration = 0; iteration <= kMaxIterations; ++iteration) {
    Expected<Tensors> condition = step.regions[0]->run(state, hooks);
    if (!condition)
      return condition;
    if (!isTrue(condition->front())) {
      state.truncate(step.op->getNumResults());
      return state;
    }
    Expected<Tensors> carried = step.regions[1]->run(state, hooks);
    if (!carried)
      return carried;
    llvm::move(*carried, state.begin());
  }
  return makeLayerError(step.op, "the loop has not ended after " +
                                     Twine(kMaxIterations) +
                                     " iterations; check its condition");
}

static Expected<Tensors> runAssertion(AssertOp op, const HostTensor &operand) {
  bool isCondition =
      op.getKind() == AssertKind::async || op.getKind() == AssertKind::scalar;
  if (!isCondition || isTrue(operand))
    return Tensors();
  return makeLayerError(op, "the input breaks the model's assertion '" +
                                op.getMessage().value_or("") + "'");
}

static Expected<Tensors> runControl(const Step &step, Operands operands,
                                    const Evaluator::Hooks &hooks) {
  if (isa<CondOp>(step.op))
    return step.regions[isTrue(operands.front()) ? 0 : 1]->run(
        operands.drop_front(), hooks);
  if (isa<WhileOp>(step.op))
    return runLoop(step, operands, hooks);
  if (auto assertion = dyn_cast<AssertOp>(step.op))
    return runAssertion(assertion, operands.front());
  return hooks.onCall ? hooks.onCall(cast<func::CallOp>(step.op), operands)
                      : step.regions.front()->run(operands, hooks);
}

/// Adds the results of `step` to `values`, all of which fit their types.
static Error runStep(const Step &step, MutableArrayRef<HostTensor> values,
                     const Evaluator::Hooks &hooks) {
  if (step.stored) {
    values[step.firstResult] = step.stored;
    return Error::success();
  }
  if (step.passesOn) {
    HostTensor &operand = values[step.operands.front()];
    if (llvm::is_contained(step.released, step.operands.front()))
      values[step.firstResult] = std::move(operand);
    else
      values[step.firstResult] = operand;
    return Error::success();
  }
  SmallVector<HostTensor, 3> operands;
  for (unsigned position : step.operands)
    operands.push_back(values[position]);
  if (step.kernel)
    return step.kernel->evaluate(operands).moveInto(values[step.firstResult]);
  Expected<Tensors> results = runControl(step, operands, hooks);
  if (!results)
    return results.takeError();
  if (Error error = checkTensors(*results, step.op->getResults()))
    return makeLayerError(step.op, llvm::toString(std::move(error)));
  llvm::move(*results, values.begin() + step.firstResult);
  return Error::success();
}

Expected<Tensors> Schedule::run(Operands arguments,
                                const Evaluator::Hooks &hooks) const {
  if (Error error = checkTensors(arguments, block->getArguments()))
    return makeError("the inputs do not fit the model: {0}",
                     llvm::toString(std::move(error)));
  std::vector<HostTensor> values(numValues);
  llvm::copy(arguments, values.begin());
  for (const Step &step : steps) {
    if (Error error = runStep(step, values, hooks))
      return error;
    if (hooks.onResult)
      for (auto [index, result] : llvm::enumerate(step.op->getResults()))
        hooks.onResult(result, values[step.firstResult + index]);
    for (unsigned position : step.released)
      values[position] = {};
  }
  return llvm::map_to_vector(
      results, [&](unsigned position) { return values[position]; });
}

static Error prepareKernel(Step &step) {
  Operation *op = step.op;
  if (Error error = PreparedOp::create(op).moveInto(step.kernel))
    return error;
  step.passesOn = isa<ObserveOp>(op) &&
                  op->getOperand(0).getType() == op->getResult(0).getType();
  step.stored = getStoredTensor(op->getResult(0));
  if (step.stored)
    if (Error error = checkTensors(step.stored, op->getResults()))
      return makeLayerError(op, llvm::toString(std::move(error)));
  return Error::success();
}

Error RegionEvaluator::prepare(Step &step) {
  Operation *op = step.op;
  SmallVector<Region *> regions;
  if (isa<CondOp, WhileOp>(op)) {
    regions = {&op->getRegion(0), &op->getRegion(1)};
  } else if (auto call = dyn_cast<func::CallOp>(op)) {
    if (hooks.onCall)
      return Error::success();
    auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
        op, call.getCalleeAttr());
    if (!callee)
      return makeLayerError(op, "the function that it calls is missing");
    regions = {&callee.getBody()};
  } else if (!isa<AssertOp>(op)) {
    return prepareKernel(step);
  }
  for (Region *region : regions) {
    Expected<const Schedule *> schedule = getSchedule(*region, op);
    if (!schedule)
      return schedule.takeError();
    step.regions.push_back(*schedule);
  }
  return Error::success();
}

Expected<const Schedule *>
RegionEvaluator::getSchedule(Region &region, Operation *user,
                             std::optional<size_t> lastResults) {
  if (auto known = schedules.find(&region); known != schedules.end()) {
    if (!known->second->isComplete)
      return makeLayerError(user, "a function must not call itself");
    return known->second.get();
  }
  if (!region.hasOneBlock() || !region.front().mightHaveTerminator())
    return makeLayerError(user, "expected a body of one block");
  Schedule &schedule = *(schedules[&region] = std::make_unique<Schedule>());
  schedule.block = &region.front();

  DenseMap<Value, unsigned> positions;
  auto define = [&](ValueRange values) {
    for (Value value : values)
      positions[value] = schedule.numValues++;
  };
  auto locate = [&](Operation &op) {
    return llvm::map_to_vector(op.getOperands(),
                               [&](Value value) { return positions[value]; });
  };
  define(region.getArguments());
  for (Operation &op : schedule.block->without_terminator()) {
    schedule.steps.push_back({&op, locate(op), schedule.numValues});
    define(op.getResults());
    if (Error error = prepare(schedule.steps.back()))
      return error;
  }
  schedule.results = locate(schedule.block->back());
  if (lastResults)
    schedule.results.erase(schedule.results.begin(),
                           schedule.results.end() - *lastResults);

  std::vector<bool> isNeeded(schedule.numValues);
  for (unsigned position : schedule.results)
    isNeeded[position] = true;
  for (Step &step : llvm::reverse(schedule.steps)) {
    auto results = llvm::seq(step.firstResult,
                             step.firstResult + step.op->getNumResults());
    if (lastResults && llvm::none_of(results, [&](unsigned position) {
          return isNeeded[position];
        })) {
      step.op = nullptr;
      continue;
    }
    auto touched = step.operands;
    llvm::append_range(touched, results);
    for (unsigned position : touched) {
      if (!isNeeded[position])
        step.released.push_back(position);
      isNeeded[position] = true;
    }
  }
  llvm::erase_if(schedule.steps, [](const Step &step) { return !step.op; });
  schedule.isComplete = true;
  return &schedule;
}

Expected<std::unique_ptr<Evaluator>> Evaluator::create(Region &region,
                                                       Hooks hooks) {
  auto evaluator = std::make_unique<RegionEvaluator>(std::move(hooks));
  if (Error error = evaluator->getSchedule(region, region.getParentOp())
                        .moveInto(evaluator->entry))
    return error;
  return evaluator;
}

Expected<std::unique_ptr<Evaluator>> Evaluator::createForLast(Region &region,
                                                              size_t count) {
  auto evaluator = std::make_unique<RegionEvaluator>(Hooks());
  if (Error error = evaluator->getSchedule(region, region.getParentOp(), count)
                        .moveInto(evaluator->entry))
    return error;
  return evaluator;
}

} // namespace mlir::armedge
