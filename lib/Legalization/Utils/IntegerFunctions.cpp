#include "Utils/IntegerFunctions.h"
#include "armedge/Analysis/Positions.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Evaluator.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include <numeric>

namespace mlir::armedge {

bool isLinearOp(Operation *op) {
  if (auto binary = dyn_cast<BinaryOp>(op)) {
    if (binary.getKind() == BinaryKind::mul)
      return llvm::any_of(op->getOperands(), isStored);
    return binary.isAddSubOrMul() ||
           (binary.getKind() == BinaryKind::div && isStored(binary.getRhs()));
  }
  if (auto unary = dyn_cast<UnaryOp>(op))
    return unary.getKind() == UnaryKind::neg;
  if (isa<LinearOp, MatmulOp>(op))
    return llvm::count_if(op->getOperands(), std::not_fn(isStored)) == 1;
  return onlyRearranges(op) ||
         (isa<CastOp>(op) && isFloatTensor(op->getResult(0).getType()));
}

bool takesAngle(Operation *op) {
  auto unary = dyn_cast<UnaryOp>(op);
  return unary && (unary.getKind() == UnaryKind::sin ||
                   unary.getKind() == UnaryKind::cos);
}

void eraseUnusedOps(Block &block, Operation *last) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (&op == last)
      break;
    if (isOpTriviallyDead(&op))
      op.erase();
  }
}

/// Whether a few values of `op` say nothing of those between them.
static bool mayOscillate(Operation *op) {
  using enum BinaryKind;
  if (auto binary = dyn_cast<BinaryOp>(op))
    return llvm::is_contained({remainder, fmod, eq, ne}, binary.getKind());
  auto unary = dyn_cast<UnaryOp>(op);
  return takesAngle(op) || (unary && (unary.getKind() == UnaryKind::tan ||
                                      unary.getKind() == UnaryKind::frac));
}

static void findLayout(IntegerFunction &function, int64_t count) {
  ArrayRef<int32_t> owners = function.owners.values<int32_t>();
  int64_t width = int64_t(owners.size()) / count;
  for (int64_t inner = width; inner > 0; --inner) {
    auto fits = [&](int64_t index) {
      return owners[index] < 0 || owners[index] == index / inner % count;
    };
    if (owners.size() % (count * inner) == 0 &&
        llvm::all_of(llvm::seq<int64_t>(owners.size()), fits)) {
      function.outer = width / inner;
      function.inner = inner;
      return;
    }
  }
}

HostTensor IntegerFunctions::getOwners(Value value) const {
  if (value != source) {
    const auto *found = functions.find(value);
    return found == functions.end()
               ? HostTensor::filled(DType::I32, getShape(value), -1)
               : found->second.owners;
  }
  HostTensor owners = HostTensor::allocate(DType::I32, getShape(source));
  MutableArrayRef<int32_t> numbers = owners.mutableValues<int32_t>();
  std::iota(numbers.begin(), numbers.end(), 0);
  return owners;
}

/// The result is null if an element follows from several of the source.
HostTensor IntegerFunctions::findOwners(Operation *op) const {
  Value result = op->getResult(0);
  if (countElements(getShape(source)) == 1)
    return HostTensor::filled(DType::I32, getShape(result), 0);
  if (onlyRearranges(op) && isFloatTensor(result.getType())) {
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
      return getOwners(operand).cast(getStorageDType(operand.getType()));
    });
    auto moved = llvm::expectedToStdOptional(evaluateOp(op, operands));
    return moved ? moved->cast(DType::I32) : HostTensor();
  }
  // A matrix product with nothing to add up broadcasts as any other does.
  bool isOuterProduct =
      isa<LinearOp, MatmulOp>(op) && getShape(op->getOperand(0)).back() == 1 &&
      llvm::all_of(op->getOperands(), [&](Value operand) {
        return isStored(operand) || getRank(operand) <= getRank(result);
      });
  if (!worksByElement(op) && !isOuterProduct)
    return {};
  HostTensor owners = HostTensor::filled(DType::I32, getShape(result), -1);
  for (Value operand : op->getOperands()) {
    if (isStored(operand))
      continue;
    HostTensor own = getOwners(operand).broadcastTo(getShape(result));
    for (auto [owner, other] : llvm::zip_equal(owners.mutableValues<int32_t>(),
                                               own.values<int32_t>())) {
      if (owner >= 0 && other >= 0 && owner != other)
        return {};
      owner = std::max(owner, other);
    }
  }
  return owners;
}

std::optional<IntegerFunction> IntegerFunctions::infer(Operation *op) const {
  static constexpr int64_t kMaxElements = 1 << 18;
  if (op->getNumResults() != 1 || !isa<EvaluationInterface>(op) ||
      isa<TakeOp, GatherOp, PutOp, ObserveOp>(op) || op->getNumRegions() > 0 ||
      op->hasAttr(kKeepFloatMark) || !isMemoryEffectFree(op))
    return std::nullopt;
  Value result = op->getResult(0);
  IntegerFunction function{.isLinear = isLinearOp(op),
                           .oscillates = mayOscillate(op)};
  bool readsNumbers = false, readsConditions = false;
  for (Value operand : op->getOperands()) {
    if (const auto *found = functions.find(operand); found != functions.end()) {
      function.isLinear &= found->second.isLinear;
      function.oscillates |= found->second.oscillates;
      bool isCondition = getRealDType(operand.getType()) == DType::Bool;
      (isCondition ? readsConditions : readsNumbers) = true;
    } else if (operand == source && isa<CastOp>(op) && function.isLinear) {
      readsNumbers = true;
    } else if (!isStored(operand) || isQuantizedTensor(operand.getType())) {
      return std::nullopt;
    }
  }
  // What a condition alone selects may be a mask, which must stay in sight.
  if (!readsNumbers && (!readsConditions || holdsReals(result.getType())))
    return std::nullopt;
  if (!isModelTensor(result.getType()) || isQuantizedTensor(result.getType()) ||
      !hasStaticShape(result) || countElements(getShape(result)) == 0 ||
      countElements(getShape(result)) > kMaxElements)
    return std::nullopt;
  function.owners = findOwners(op);
  if (!function.owners)
    return std::nullopt;
  findLayout(function, countElements(getShape(source)));
  return function;
}

IntegerFunctions::IntegerFunctions(
    Value source,
    function_ref<bool(Operation *, const IntegerFunction &)> admits)
    : source(source) {
  for (Operation &op : *source.getParentBlock())
    if (auto function = infer(&op); function && admits(&op, *function))
      functions[op.getResult(0)] = *function;
}

Expected<IntegerFunctions::Tensors>
IntegerFunctions::evaluate(double value) const {
  Tensors tensors;
  tensors[source] = HostTensor::filled(getStorageDType(source.getType()),
                                       getShape(source), value);
  for (Value result : functions.keys()) {
    Operation *op = result.getDefiningOp();
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
      return isStored(operand) ? getStoredTensor(operand) : tensors.at(operand);
    });
    if (Error error = evaluateOp(op, operands).moveInto(tensors[result]))
      return error;
  }
  return tensors;
}

} // namespace mlir::armedge
