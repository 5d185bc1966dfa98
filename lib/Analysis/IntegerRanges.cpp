#include "armedge/Analysis/IntegerRanges.h"
#include "armedge/Dialect/StoredTensor.h"
#include "llvm/ADT/TypeSwitch.h"
#include <cmath>

namespace mlir::armedge {

IntegerRange IntegerRange::of(const HostTensor &tensor) {
  HostTensor reals = tensor.cast(DType::F64);
  ArrayRef<double> values = reals.values<double>();
  if (values.empty())
    return {0, 0};
  auto [low, high] = std::minmax_element(values.begin(), values.end());
  return {*low, *high};
}

static IntegerRange getRangeOfType(Type type) {
  return visitDType(getRealDType(type), []<typename T>(T) {
    return IntegerRange{double(std::numeric_limits<T>::lowest()),
                        double(std::numeric_limits<T>::max())};
  });
}

static IntegerRange multiply(IntegerRange x, IntegerRange y) {
  auto [low, high] = std::minmax(
      {x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high});
  return {low, high};
}

/// Up to `magnitude`, and negative only if that may be.
static IntegerRange upTo(double magnitude, bool isNonNegative) {
  return {isNonNegative ? 0 : -magnitude, magnitude};
}

static IntegerRange raise(IntegerRange x, double exponent) {
  return upTo(
      std::pow(std::max(x.getMagnitude(), 1.0), std::max(exponent, 0.0)),
      x.low >= 0);
}

static IntegerRange combineBits(BinaryKind kind, IntegerRange x,
                                IntegerRange y) {
  if (kind == BinaryKind::bitwise_and && (x.low >= 0 || y.low >= 0))
    return {0, std::min(x.low >= 0 ? x.high : INFINITY,
                        y.low >= 0 ? y.high : INFINITY)};
  IntegerRange both = x.unite(y);
  double power =
      std::exp2(std::ceil(std::log2(std::max(-both.low, both.high + 1))));
  return {both.low >= 0 ? 0 : -power, power - 1};
}

/// A condition that is sure to hold has the range of 1 alone.
static IntegerRange decide(bool isSure, bool isPossible) {
  return {double(isSure), double(isPossible)};
}

static std::optional<IntegerRange> inferBinary(BinaryKind kind, IntegerRange x,
                                               IntegerRange y) {
  switch (kind) {
  case BinaryKind::add:
    return IntegerRange{x.low + y.low, x.high + y.high};
  case BinaryKind::sub:
    return IntegerRange{x.low - y.high, x.high - y.low};
  case BinaryKind::mul:
    return multiply(x, y);
  case BinaryKind::floor_div:
  case BinaryKind::trunc_div:
    return upTo(std::ceil(x.getMagnitude() / std::max(y.low, 1.0)),
                x.low >= 0 && y.low >= 0);
  case BinaryKind::remainder:
    return upTo(std::max(y.getMagnitude() - 1, 0.0), y.low >= 0);
  case BinaryKind::fmod:
    return upTo(std::clamp(y.getMagnitude() - 1, 0.0, x.getMagnitude()),
                x.low >= 0);
  case BinaryKind::pow:
    return raise(x, y.high);
  case BinaryKind::min:
    return IntegerRange{std::min(x.low, y.low), std::min(x.high, y.high)};
  case BinaryKind::max:
    return IntegerRange{std::max(x.low, y.low), std::max(x.high, y.high)};
  case BinaryKind::bitwise_and:
  case BinaryKind::bitwise_or:
  case BinaryKind::bitwise_xor:
    return combineBits(kind, x, y);
  case BinaryKind::shift_left:
    return multiply(x, {0, std::exp2(std::min(y.high, 64.0))});
  case BinaryKind::shift_right:
    return x.unite({0, 0});
  case BinaryKind::lt:
    return decide(x.high < y.low, x.low < y.high);
  case BinaryKind::le:
    return decide(x.high <= y.low, x.low <= y.high);
  case BinaryKind::gt:
    return inferBinary(BinaryKind::lt, y, x);
  case BinaryKind::ge:
    return inferBinary(BinaryKind::le, y, x);
  case BinaryKind::eq:
    return decide(x.unite(y).count() == 1, x.low <= y.high && y.low <= x.high);
  case BinaryKind::ne:
    return decide(x.high < y.low || y.high < x.low, x.unite(y).count() > 1);
  default:
    return std::nullopt;
  }
}

static std::optional<IntegerRange> inferUnary(UnaryKind kind, IntegerRange x) {
  switch (kind) {
  case UnaryKind::abs:
    return IntegerRange{0, x.getMagnitude()};
  case UnaryKind::neg:
    return IntegerRange{-x.high, -x.low};
  case UnaryKind::sign:
    return IntegerRange::within(1);
  case UnaryKind::bitwise_not:
    return IntegerRange{-1 - x.high, -1 - x.low};
  case UnaryKind::floor:
  case UnaryKind::ceil:
  case UnaryKind::round:
  case UnaryKind::trunc:
    return x;
  default:
    return std::nullopt;
  }
}

/// On conditions, the bitwise kinds are logical.
static BinaryKind getArithmeticKind(BinaryOp op) {
  if (getRealDType(op.getType()) != DType::Bool)
    return op.getKind();
  if (op.getKind() == BinaryKind::bitwise_and)
    return BinaryKind::min;
  return op.getKind() == BinaryKind::bitwise_or ? BinaryKind::max
                                                : op.getKind();
}

static IntegerRange inferReduce(ReduceOp op, IntegerRange x) {
  double count = 1;
  for (int64_t axis : op.getAxes())
    count *= getShape(op.getInput())[axis];
  if (op.getKind() == ReduceKind::sum)
    return multiply(x, {count, count});
  return op.getKind() == ReduceKind::prod ? raise(x, count) : x;
}

static IntegerRange clampIntegerRange(ClampOp op, IntegerRange x) {
  auto clamp = [&](double value) {
    return std::min(std::max(value, op.getLowerBound()), op.getUpperBound());
  };
  return {std::floor(clamp(x.low)), std::ceil(clamp(x.high))};
}

std::optional<IntegerRange> IntegerRanges::infer(Operation *op) const {
  if (HostTensor stored = getStoredTensor(op->getResult(0)))
    return IntegerRange::of(stored);
  if (auto full = dyn_cast<FullOp>(op))
    return IntegerRange::within(std::abs(full.getValue()));
  if (op->getNumOperands() == 0 ||
      !llvm::all_of(op->getOperands(), hasStaticShape))
    return std::nullopt;

  IntegerRange x = get(op->getOperand(0)), last = get(op->getOperands().back());
  auto getPositions = [](auto op) {
    return IntegerRange{0, double(getShape(op.getInput())[op.getAxis()] - 1)};
  };
  return TypeSwitch<Operation *, std::optional<IntegerRange>>(op)
      .Case([&](BinaryOp op) {
        return inferBinary(getArithmeticKind(op), x, last);
      })
      .Case([&](UnaryOp op) -> std::optional<IntegerRange> {
        if (op.getKind() == UnaryKind::bitwise_not &&
            getRealDType(op.getType()) == DType::Bool)
          return IntegerRange{1 - x.high, 1 - x.low};
        return inferUnary(op.getKind(), x);
      })
      .Case([&](ClampOp op) { return clampIntegerRange(op, x); })
      .Case([&](ReduceOp op) { return inferReduce(op, x); })
      .Case([&](CumsumOp op) {
        return multiply(x, {1, getPositions(op).high + 1});
      })
      .Case([&](ArgmaxOp op) { return getPositions(op); })
      .Case([&](SortOp op) { return op.getIndices() ? getPositions(op) : x; })
      .Case([&](NmsOp op) {
        return IntegerRange{-1, double(getShape(op.getBoxes()).front() - 1)};
      })
      .Case([&](PadOp op) { return x.unite({op.getValue(), op.getValue()}); })
      .Case([&](WhereOp op) {
        IntegerRange onTrue = get(op.getOnTrue());
        return x.low == 1 ? onTrue : x.high == 0 ? last : onTrue.unite(last);
      })
      .Case<TakeOp, GatherOp>([&](auto) { return x; })
      .Case([&](PutOp) { return x.unite(last); })
      .Case<CastOp, ToCopyOp, CopyOp>([&](auto) { return last; })
      .Default([&](Operation *) -> std::optional<IntegerRange> {
        // The other ops that share a scale only move their operands' values.
        auto role = dyn_cast<QuantRoleInterface>(op);
        if (!role || role.getQuantRole() != QuantRole::Shared)
          return std::nullopt;
        for (Value operand : op->getOperands())
          x = x.unite(get(operand));
        return x;
      });
}

static bool holdsIntegers(Value value) { return !holdsReals(value.getType()); }

void IntegerRanges::set(Value value, IntegerRange range) {
  // Beyond its type's range, a value wraps to anything.
  IntegerRange all = getRangeOfType(value.getType());
  ranges[value] =
      (all.contains(range) ? range : all).clampTo(limits.lookup_or(value, all));
}

void IntegerRanges::update(Operation *op) {
  set(op->getResult(0), infer(op).value_or(IntegerRange::within(INFINITY)));
}

IntegerRanges::IntegerRanges(Block &block,
                             function_ref<IntegerRange(Value)> assume,
                             IntegerLimits limits)
    : limits(std::move(limits)) {
  for (BlockArgument argument : block.getArguments())
    if (holdsIntegers(argument))
      set(argument, assume(argument));
  for (Operation &op : block) {
    if (op.getNumResults() != 1 || !holdsIntegers(op.getResult(0)))
      continue;
    if (isa<CastOp, ToCopyOp, CopyOp>(op) &&
        !holdsIntegers(op.getOperands().back())) {
      Value source = op.getOperands().back();
      auto clamp = source.getDefiningOp<ClampOp>();
      set(op.getResult(0),
          clamp ? clampIntegerRange(clamp, assume(source)) : assume(source));
    } else {
      update(&op);
    }
  }
}

static void addLimit(IntegerLimits &limits, Value value, IntegerRange range) {
  if (isStored(value) || !holdsIntegers(value) || !(range.low <= range.high))
    return;
  auto [entry, isNew] = limits.try_emplace(value, range);
  entry->second = entry->second.clampTo(range);
}

/// What a `result` of `op` demands of the operand that is not stored.
static void limitOperand(BinaryOp op, IntegerRange result,
                         IntegerLimits &limits) {
  bool isLeft = !isStored(op.getLhs());
  Value operand = op->getOperand(isLeft ? 0 : 1);
  HostTensor stored = getStoredTensor(op->getOperand(isLeft ? 1 : 0));
  if (!stored || !hasStaticShape(operand))
    return;
  IntegerRange other = IntegerRange::of(stored);
  if (other.count() == 1 && other.low > 0) {
    double factor = other.low;
    if (op.getKind() == BinaryKind::mul)
      addLimit(
          limits, operand,
          {std::ceil(result.low / factor), std::floor(result.high / factor)});
    if (op.getKind() == BinaryKind::floor_div && isLeft)
      addLimit(limits, operand,
               {result.low * factor, (result.high + 1) * factor - 1});
  }
  // A lone element meets every stored one, and others are sure to meet one.
  if (countElements(getShape(operand)) == 1)
    std::swap(other.low, other.high);
  if (op.getKind() == BinaryKind::add)
    addLimit(limits, operand,
             {result.low - other.high, result.high - other.low});
  if (op.getKind() == BinaryKind::sub)
    addLimit(
        limits, operand,
        isLeft
            ? IntegerRange{result.low + other.low, result.high + other.high}
            : IntegerRange{other.low - result.high, other.high - result.low});
}

void propagateLimits(Block &block, IntegerLimits &limits) {
  for (Operation &op : llvm::reverse(block)) {
    if (op.getNumResults() != 1 || !limits.contains(op.getResult(0)))
      continue;
    IntegerRange result = limits.at(op.getResult(0));
    // A result of a narrow type may have wrapped into its limits.
    bool isWide = getByteWidth(getRealDType(op.getResult(0).getType())) >= 4;
    if (isa<ReshapeOp, PermuteOp, ExpandOp, TileOp, FlipOp, AliasOp, CloneOp>(
            op) ||
        (isWide && isa<CastOp, ToCopyOp>(op)))
      addLimit(limits, op.getOperand(0), result);
    else if (isa<ConcatOp>(op))
      for (Value operand : op.getOperands())
        addLimit(limits, operand, result);
    else if (auto binary = dyn_cast<BinaryOp>(op); binary && isWide)
      limitOperand(binary, result, limits);
  }
}

IntegerLimits findIndexLimits(Block &block) {
  IntegerLimits limits;
  for (Operation &op : block)
    TypeSwitch<Operation *>(&op).Case<TakeOp, GatherOp, PutOp>([&](auto op) {
      int64_t size = getShape(op.getInput())[op.getAxis()];
      if (!ShapedType::isDynamic(size))
        addLimit(limits, op.getIndices(), {-double(size), double(size - 1)});
    });
  propagateLimits(block, limits);
  return limits;
}

IntegerRange IntegerRanges::get(Value value) const {
  auto found = ranges.find(value);
  return found == ranges.end() ? getRangeOfType(value.getType())
                               : found->second;
}

} // namespace mlir::armedge
