#include "armedge/Analysis/IntegerRanges.h"
#include "armedge/Dialect/StoredTensor.h"
#include "llvm/ADT/TypeSwitch.h"
#include <cmath>

namespace mlir::armedge {

Interval Interval::of(const HostTensor &tensor) {
  HostTensor reals = tensor.cast(DType::F64);
  ArrayRef<double> values = reals.values<double>();
  if (values.empty())
    return {0, 0};
  auto [low, high] = std::minmax_element(values.begin(), values.end());
  return {*low, *high};
}

static Interval getIntervalOfType(Type type) {
  return visitDType(getRealDType(type), []<typename T>(T) {
    return Interval{double(std::numeric_limits<T>::lowest()),
                    double(std::numeric_limits<T>::max())};
  });
}

static Interval multiply(Interval x, Interval y) {
  auto [low, high] = std::minmax(
      {x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high});
  return {low, high};
}

/// Up to `magnitude`, and negative only if that may be.
static Interval upTo(double magnitude, bool isNonNegative) {
  return {isNonNegative ? 0 : -magnitude, magnitude};
}

static Interval raise(Interval x, double exponent) {
  return upTo(
      std::pow(std::max(x.getMagnitude(), 1.0), std::max(exponent, 0.0)),
      x.low >= 0);
}

static Interval combineBits(BinaryKind kind, Interval x, Interval y) {
  if (kind == BinaryKind::bitwise_and && (x.low >= 0 || y.low >= 0))
    return {0, std::min(x.low >= 0 ? x.high : INFINITY,
                        y.low >= 0 ? y.high : INFINITY)};
  Interval both = x.unite(y);
  double power =
      std::exp2(std::ceil(std::log2(std::max(-both.low, both.high + 1))));
  return {both.low >= 0 ? 0 : -power, power - 1};
}

static std::optional<Interval> inferBinary(BinaryKind kind, Interval x,
                                           Interval y) {
  switch (kind) {
  case BinaryKind::add:
    return Interval{x.low + y.low, x.high + y.high};
  case BinaryKind::sub:
    return Interval{x.low - y.high, x.high - y.low};
  case BinaryKind::mul:
    return multiply(x, y);
  case BinaryKind::floor_div:
  case BinaryKind::trunc_div:
    return upTo(std::ceil(x.getMagnitude() / std::max(y.low, 1.0)),
                x.low >= 0 && y.low >= 0);
  case BinaryKind::remainder:
    return upTo(y.getMagnitude(), y.low >= 0);
  case BinaryKind::fmod:
    return upTo(std::min(x.getMagnitude(), y.getMagnitude()), x.low >= 0);
  case BinaryKind::pow:
    return raise(x, y.high);
  case BinaryKind::min:
    return Interval{std::min(x.low, y.low), std::min(x.high, y.high)};
  case BinaryKind::max:
    return Interval{std::max(x.low, y.low), std::max(x.high, y.high)};
  case BinaryKind::bitwise_and:
  case BinaryKind::bitwise_or:
  case BinaryKind::bitwise_xor:
    return combineBits(kind, x, y);
  case BinaryKind::shift_left:
    return multiply(x, {0, std::exp2(std::min(y.high, 64.0))});
  case BinaryKind::shift_right:
    return x.unite({0, 0});
  default:
    return std::nullopt;
  }
}

static std::optional<Interval> inferUnary(UnaryKind kind, Interval x) {
  switch (kind) {
  case UnaryKind::abs:
    return Interval{0, x.getMagnitude()};
  case UnaryKind::neg:
    return Interval{-x.high, -x.low};
  case UnaryKind::sign:
    return Interval::within(1);
  case UnaryKind::bitwise_not:
    return Interval{-1 - x.high, -1 - x.low};
  case UnaryKind::floor:
  case UnaryKind::ceil:
  case UnaryKind::round:
  case UnaryKind::trunc:
    return x;
  default:
    return std::nullopt;
  }
}

static Interval inferReduce(ReduceOp op, Interval x) {
  double count = 1;
  for (int64_t axis : op.getAxes())
    count *= getShape(op.getInput())[axis];
  if (op.getKind() == ReduceKind::sum)
    return multiply(x, {count, count});
  return op.getKind() == ReduceKind::prod ? raise(x, count) : x;
}

static Interval clampInterval(ClampOp op, Interval x) {
  auto clamp = [&](double value) {
    return std::min(std::max(value, op.getLowerBound()), op.getUpperBound());
  };
  return {std::floor(clamp(x.low)), std::ceil(clamp(x.high))};
}

std::optional<Interval> IntegerRanges::infer(Operation *op) const {
  if (HostTensor stored = getStoredTensor(op->getResult(0)))
    return Interval::of(stored);
  if (auto full = dyn_cast<FullOp>(op))
    return Interval::within(std::abs(full.getValue()));
  if (op->getNumOperands() == 0 ||
      !llvm::all_of(op->getOperands(), hasStaticShape))
    return std::nullopt;

  Interval x = get(op->getOperand(0)), last = get(op->getOperands().back());
  auto getPositions = [](auto op) {
    return Interval{0, double(getShape(op.getInput())[op.getAxis()] - 1)};
  };
  return TypeSwitch<Operation *, std::optional<Interval>>(op)
      .Case([&](BinaryOp op) { return inferBinary(op.getKind(), x, last); })
      .Case([&](UnaryOp op) { return inferUnary(op.getKind(), x); })
      .Case([&](ClampOp op) { return clampInterval(op, x); })
      .Case([&](ReduceOp op) { return inferReduce(op, x); })
      .Case([&](CumsumOp op) {
        return multiply(x, {1, getPositions(op).high + 1});
      })
      .Case([&](ArgmaxOp op) { return getPositions(op); })
      .Case([&](SortOp op) { return op.getIndices() ? getPositions(op) : x; })
      .Case([&](PadOp op) { return x.unite({op.getValue(), op.getValue()}); })
      .Case([&](WhereOp op) { return get(op.getOnTrue()).unite(last); })
      .Case<TakeOp, GatherOp>([&](auto) { return x; })
      .Case([&](PutOp) { return x.unite(last); })
      .Case<CastOp, ToCopyOp, CopyOp>([&](auto) { return last; })
      .Default([&](Operation *) -> std::optional<Interval> {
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

IntegerRanges::IntegerRanges(Block &block,
                             function_ref<Interval(Value)> assume) {
  auto record = [&](Value value, Interval interval) {
    // Beyond its type's range, a value wraps to anything.
    Interval all = getIntervalOfType(value.getType());
    if (interval.low >= all.low && interval.high <= all.high)
      intervals[value] = interval;
  };
  for (BlockArgument argument : block.getArguments())
    if (holdsIntegers(argument))
      record(argument, assume(argument));
  for (Operation &op : block) {
    if (op.getNumResults() != 1 || !holdsIntegers(op.getResult(0)))
      continue;
    if (isa<CastOp, ToCopyOp, CopyOp>(op) &&
        !holdsIntegers(op.getOperands().back())) {
      Value source = op.getOperands().back();
      auto clamp = source.getDefiningOp<ClampOp>();
      record(op.getResult(0),
             clamp ? clampInterval(clamp, assume(source)) : assume(source));
    } else if (std::optional<Interval> interval = infer(&op)) {
      record(op.getResult(0), *interval);
    }
  }
}

Interval IntegerRanges::get(Value value) const {
  auto found = intervals.find(value);
  return found == intervals.end() ? getIntervalOfType(value.getType())
                                  : found->second;
}

} // namespace mlir::armedge
