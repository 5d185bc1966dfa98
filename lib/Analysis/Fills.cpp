#include "armedge/Analysis/Fills.h"
#include "armedge/Analysis/Masks.h"
#include "armedge/Analysis/Positions.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Tabulate.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace mlir::armedge {

/// A stored tensor with more numbers than the first of these is data.
static constexpr size_t kMaxStoredLevels = 4, kMaxLevels = 8;

/// The result is empty if there are more than `limit`, or if one is NaN.
static std::vector<double> findDistinct(const HostTensor &tensor,
                                        size_t limit) {
  std::vector<double> numbers;
  for (int64_t index : llvm::seq(tensor.getNumElements())) {
    double number = tensor.getElement(index);
    if (!llvm::is_contained(numbers, number))
      numbers.push_back(number);
    if (numbers.size() > limit || std::isnan(number))
      return {};
  }
  return numbers;
}

/// What the elementwise `op` makes of each combination of these `operands`.
static std::vector<double> combine(Operation *op,
                                   ArrayRef<std::vector<double>> operands) {
  int64_t count = 1, stride = 1;
  for (const std::vector<double> &numbers : operands)
    count *= int64_t(numbers.size());
  SmallVector<HostTensor> arguments;
  for (const std::vector<double> &numbers : operands) {
    HostTensor column = HostTensor::allocate(DType::F64, count);
    for (auto [index, cell] : llvm::enumerate(column.mutableValues<double>()))
      cell = numbers[index / stride % numbers.size()];
    stride *= int64_t(numbers.size());
    arguments.push_back(column);
  }
  auto results = llvm::expectedToStdOptional(evaluateOn(op, arguments));
  return results ? findDistinct(*results, kMaxLevels) : std::vector<double>();
}

/// The operands of which the result of `op` holds nothing but elements.
static SmallVector<Value> getPassedOperands(Operation *op) {
  if (isa<WhereOp>(op))
    return op->getOperands().drop_front();
  if (isa<CopyOp>(op))
    return {op->getOperand(1)};
  if (isa<TakeOp, GatherOp>(op))
    return {op->getOperand(0)};
  if (isa<PutOp>(op))
    return {op->getOperand(0), op->getOperand(2)};
  if (isa<ClampOp>(op) || !passesValuesOn(op))
    return {};
  return llvm::filter_to_vector(op->getOperands(), [&](Value operand) {
    return isa<TensorType>(operand.getType()) || isa<BinaryOp>(op);
  });
}

/// Whether `condition` looks for an infinity or a NaN, for which codes have no
/// place.
static bool guardsAgainstNonFinite(Value condition) {
  if (auto unary = condition.getDefiningOp<UnaryOp>())
    return unary.getKind() == UnaryKind::isnan ||
           unary.getKind() == UnaryKind::isinf;
  auto binary = condition.getDefiningOp<BinaryOp>();
  return binary && (binary.getLhs() == binary.getRhs() ||
                    std::isinf(getStoredScalar(binary.getRhs()).value_or(0)));
}

/// 1 for an op that keeps the greater values, -1 for the lesser, and else 0.
static int getPreference(Operation *op) {
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return reduce.getKind() == ReduceKind::max ? 1 : -1;
  if (auto binary = dyn_cast<BinaryOp>(op))
    return binary.getKind() == BinaryKind::max ? 1 : -1;
  return isa<PoolOp, AdaptivePoolOp>(op) ? 1 : 0;
}

static bool reachesSoftmax(Value value) {
  return llvm::any_of(value.getUsers(), [](Operation *user) {
    return isa<SoftmaxOp>(user) ||
           (isa<ObserveOp, ReshapeOp, PermuteOp>(user) &&
            reachesSoftmax(user->getResult(0)));
  });
}

/// The earliest tensor of which `value` is a function, element by element.
static Value findSoleSource(Value value) {
  while (Operation *op = value.getDefiningOp()) {
    auto computed =
        llvm::filter_to_vector(op->getOperands(), [](Value operand) {
          auto observer = operand.getDefiningOp<ObserveOp>();
          return !isStored(observer ? observer.getInput() : operand) &&
                 isa<TensorType>(operand.getType());
        });
    if (computed.size() != 1 ||
        !(isa<ObserveOp, ReshapeOp>(op) || worksByElement(op)))
      break;
    value = computed.front();
  }
  return value;
}

FillAnalysis::FillAnalysis(func::FuncOp function,
                           function_ref<Term(Value)> classify) {
  for (BlockArgument argument : function.getArguments())
    levels[argument] = {{0, 1},
                        getRealDType(argument.getType()) != DType::Bool};
  for (Block &block : function)
    visit(block, classify);
}

ArrayRef<Fill> FillAnalysis::lookup(Value value) const {
  auto found = fills.find(value);
  return found == fills.end() ? ArrayRef<Fill>() : found->second;
}

std::vector<double> FillAnalysis::getSentinels(Value value) const {
  std::vector<double> sentinels;
  for (Fill fill : lookup(value))
    if (!fill.isAdded && fill.value != 0 &&
        std::abs(fill.value) < kInfiniteMagnitude &&
        !llvm::is_contained(sentinels, fill.value))
      sentinels.push_back(fill.value);
  return sentinels;
}

bool FillAnalysis::holdsOnlyFills(Value value) const {
  auto found = levels.find(value);
  return found != levels.end() && !found->second.isAssumed;
}

void FillAnalysis::addFill(Value value, Fill fill) {
  SmallVector<Fill, 1> &known = fills[value];
  if (known.size() < kMaxLevels && !llvm::is_contained(known, fill))
    known.push_back(fill);
}

void FillAnalysis::copyFills(Value from, Value to) {
  for (Fill fill : llvm::to_vector(lookup(from)))
    addFill(to, fill);
}

std::optional<FillAnalysis::Levels>
FillAnalysis::inferLevels(Operation *op) const {
  Value result = op->getResult(0);
  if (getRealDType(result.getType()) == DType::Bool)
    return Levels{{0, 1}};
  if (HostTensor stored = getStoredTensor(result))
    return isQuantizedTensor(result.getType())
               ? Levels()
               : Levels{findDistinct(stored, kMaxStoredLevels)};
  if (auto full = dyn_cast<FullOp>(op))
    return Levels{{full.getValue()}};
  SmallVector<Value> operands = getPassedOperands(op);
  bool computes = operands.empty() || isa<CastOp, BinaryOp>(op);
  if (computes && worksByElement(op))
    operands = op->getOperands();
  Levels united;
  SmallVector<std::vector<double>> all;
  for (Value operand : operands) {
    auto found = levels.find(operand);
    if (found == levels.end())
      return std::nullopt;
    united.isAssumed |= found->second.isAssumed;
    all.push_back(found->second.numbers);
  }
  if (computes && !all.empty())
    all = {combine(op, all)};
  if (auto pad = dyn_cast<PadOp>(op))
    all.push_back({pad.getValue()});
  for (const std::vector<double> &numbers : all)
    for (double number : numbers)
      if (!llvm::is_contained(united.numbers, number))
        united.numbers.push_back(number);
  return united;
}

/// Makes certain the assumed levels of `value`, and of all that it comes from.
void FillAnalysis::confirm(Value value, const std::vector<double> &given) {
  auto found = levels.find(value);
  if (found == levels.end() || !std::exchange(found->second.isAssumed, false))
    return;
  if (!given.empty())
    found->second.numbers = given;
  for (double number : found->second.numbers)
    addFill(value, {number});
  if (Operation *op = value.getDefiningOp())
    for (Value operand : op->getOperands())
      confirm(operand, given);
}

void FillAnalysis::visitTerm(OpOperand &term,
                             function_ref<Term(Value)> classify) {
  auto sum = cast<BinaryOp>(term.getOwner());
  double sign =
      sum.getKind() == BinaryKind::sub && term.getOperandNumber() == 1 ? -1 : 1;
  // A softmax gives next to nothing for a score that lies so far down.
  static constexpr double kLeastDepth = 16;
  auto isMask = [&](double level) {
    return isFill(level) ||
           (sign * level <= -kLeastDepth && reachesSoftmax(sum));
  };
  Levels own = levels.lookup(term.get());
  if (own.isAssumed) {
    Term seen = classify ? classify(term.get()) : Term::Mask;
    Value source = term.get();
    while (Operation *op = source.getDefiningOp()) {
      if (!isa<ObserveOp, ReshapeOp, PermuteOp, ExpandOp, SliceOp>(op))
        break;
      source = op->getOperand(0);
    }
    if (seen != Term::Quantity && llvm::is_contained(own.numbers, 0) &&
        llvm::all_of(own.numbers,
                     [&](double x) { return x == 0 || isMask(x); }))
      confirm(term.get());
    // An input that adds nothing to scores is a mask that hides nothing yet.
    else if (seen == Term::Zero && isa<BlockArgument>(source) &&
             reachesSoftmax(sum))
      confirm(term.get(), {0, -sign * INFINITY});
  }
  // `x * ok + (1 - ok) * c` selects.
  Value rest = sum->getOperand(1 - term.getOperandNumber());
  if (auto observer = rest.getDefiningOp<ObserveOp>())
    rest = observer.getInput();
  auto other = rest.getDefiningOp<BinaryOp>();
  bool selects = other && other.getKind() == BinaryKind::mul &&
                 llvm::any_of(other->getOperands(), [&](Value factor) {
                   return findSoleSource(factor) == findSoleSource(term.get());
                 });
  for (Fill fill : llvm::to_vector(lookup(term.get())))
    if (isMask(fill.value))
      addFill(sum, {sign * fill.value, /*isAdded=*/!selects, fill.isLikely});
}

void FillAnalysis::inferFills(Operation *op) {
  Value result = op->getResult(0);
  auto where = dyn_cast<WhereOp>(op);
  for (Value operand : getPassedOperands(op)) {
    for (Fill fill : llvm::to_vector(lookup(operand))) {
      fill.isLikely &= fill.value * getPreference(op) >= 0 &&
                       !(where && holdsOnlyFills(operand) &&
                         guardsAgainstNonFinite(where.getCondition()));
      addFill(result, fill);
    }
  }
  if (auto pad = dyn_cast<PadOp>(op))
    addFill(result, {pad.getValue()});
  if (auto softmax = dyn_cast<SoftmaxOp>(op); softmax && softmax.getLog())
    for (Fill fill : llvm::to_vector(lookup(softmax.getInput())))
      if (isFill(fill.value) && fill.value < 0)
        addFill(result, {fill.value, /*isAdded=*/true, fill.isLikely});

  // Arithmetic with one number makes another fill of each.
  auto binary = dyn_cast<BinaryOp>(op);
  auto unary = dyn_cast<UnaryOp>(op);
  if (!isa<ClampOp>(op) && !(unary && unary.getKind() == UnaryKind::neg) &&
      !(binary &&
        (binary.isAddSubOrMul() || binary.getKind() == BinaryKind::div)))
    return;
  for (OpOperand &operand : op->getOpOperands()) {
    if (holdsOnlyFills(operand.get()) ||
        (binary && binary.getKind() == BinaryKind::div &&
         operand.getOperandNumber() == 1))
      continue;
    SmallVector<std::vector<double>> arguments(op->getNumOperands());
    if (binary) {
      unsigned side = 1 - operand.getOperandNumber();
      arguments[side] = levels.lookup(op->getOperand(side)).numbers;
      if (arguments[side].size() != 1)
        continue;
    }
    for (Fill fill : llvm::to_vector(lookup(operand.get()))) {
      arguments[operand.getOperandNumber()] = {fill.value};
      for (double number : combine(op, arguments))
        addFill(result, {number, fill.isAdded, fill.isLikely});
    }
  }
}

void FillAnalysis::visit(Block &block, function_ref<Term(Value)> classify) {
  for (Operation &op : block) {
    if (op.getNumResults() == 1) {
      Value result = op.getResult(0);
      std::optional<Levels> found = inferLevels(&op);
      if (found && !found->numbers.empty() &&
          found->numbers.size() <= kMaxLevels)
        levels[result] = std::move(*found);
      if (holdsOnlyFills(result)) {
        for (double number : levels.at(result).numbers)
          addFill(result, {number});
        continue;
      }
      if (!holdsReals(result.getType()))
        continue;
      inferFills(&op);
      auto isOneNumber = [&](Value operand) {
        return holdsOnlyFills(operand) && lookup(operand).size() == 1;
      };
      if (auto sum = dyn_cast<BinaryOp>(op);
          sum && sum.isAddSubOrMul() && sum.getKind() != BinaryKind::mul &&
          llvm::none_of(op.getOperands(), isOneNumber))
        for (OpOperand &term : op.getOpOperands())
          if (!isStored(term.get()))
            visitTerm(term, classify);
    }
    for (Region &region : op.getRegions()) {
      for (auto [argument, operand] :
           llvm::zip(region.getArguments(),
                     op.getOperands().take_back(region.getNumArguments())))
        copyFills(operand, argument);
      visit(region.front(), nullptr);
      for (auto [result, yielded] :
           llvm::zip(op.getResults(), region.front().back().getOperands()))
        copyFills(yielded, result);
    }
  }
}

} // namespace mlir::armedge
