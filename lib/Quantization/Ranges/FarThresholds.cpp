#include "Ranges/FarThresholds.h"
#include "Ranges/RangeChooser.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Tabulate.h"
#include "armedge/Quantization/Assignment.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace mlir::armedge {

/// Null unless `value` is stored, or is the observer of what is.
static HostTensor findStored(Value value) {
  auto observer = value.getDefiningOp<ObserveOp>();
  return getStoredValues(observer ? observer.getInput() : value);
}

/// The operand that `op` compares with stored numbers, or null.
static OpOperand *getComparedOperand(Operation *op) {
  auto binary = dyn_cast<BinaryOp>(op);
  if (!binary || !binary.isComparison())
    return nullptr;
  for (unsigned side : {0, 1})
    if (findStored(op->getOperand(1 - side)) &&
        isFloatTensor(op->getOperand(side).getType()))
      return &op->getOpOperand(side);
  return nullptr;
}

static bool comesFromArgument(Value value) {
  while (isa_and_present<ObserveOp, ReshapeOp, PermuteOp, SliceOp>(
      value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return isa<BlockArgument>(value);
}

/// The operands of `op` that must grow for its result to grow.
static SmallVector<Value> getGrowingOperands(Operation *op) {
  auto operands = llvm::filter_to_vector(op->getOperands(), [](Value operand) {
    return isFloatTensor(operand.getType()) && !findStored(operand);
  });
  auto binary = dyn_cast<BinaryOp>(op);
  auto reduce = dyn_cast<ReduceOp>(op);
  if (passesValuesOn(op) ||
      isa<UnaryOp, PointwiseOp, PoolOp, AdaptivePoolOp, MagnitudeOp>(op) ||
      (reduce && reduce.getKind() != ReduceKind::prod))
    return operands;
  if (!binary || !binary.isAddSubOrMul())
    return {};
  if (operands.size() == 1)
    return llvm::any_of(op->getOperands(),
                        [&](Value operand) {
                          HostTensor stored = findStored(operand);
                          return stored &&
                                 (stored.getNumElements() == 1 ||
                                  binary.getKind() != BinaryKind::mul);
                        })
               ? operands
               : SmallVector<Value>();
  // Only the caller can make a term much larger than the samples show.
  if (binary.getKind() == BinaryKind::mul ||
      !llvm::all_of(operands, comesFromArgument))
    return {};
  return operands;
}

static void addPaths(Value value, int depth, DenseSet<Operation *> &paths) {
  Operation *op = value.getDefiningOp();
  SmallVector<Value> operands;
  if (op && depth > 0)
    operands = getGrowingOperands(op);
  if (!operands.empty() && paths.insert(op).second)
    for (Value operand : operands)
      addPaths(operand, depth - !isa<ObserveOp>(op), paths);
}

FarThresholds::FarThresholds(func::FuncOp function) {
  static constexpr int kMaxDepth = 8;
  function.walk([&](BinaryOp comparison) {
    OpOperand *compared = getComparedOperand(comparison);
    auto table = dyn_cast<PointwiseOp>(comparison->getParentOp());
    if (!compared || (!table && comparison->getParentOp() != function))
      return;
    paths.insert(table ? table.getOperation() : comparison.getOperation());
    addPaths(table ? table.getInput() : compared->get(), kMaxDepth, paths);
  });
}

/// The element of the greatest magnitude, or 0.
static double findLargest(const HostTensor &stored) {
  double largest = 0;
  for (int64_t index : llvm::seq(stored.getNumElements()))
    if (double value = stored.getElement(index);
        std::abs(value) > std::abs(largest))
      largest = value;
  return largest;
}

namespace {
/// What becomes of some values of one observer, if all its elements have one
/// and other terms are 0.
class Trace {
public:
  Trace(ObserveOp exit, ArrayRef<float> points,
        const DenseSet<Operation *> &paths) {
    values[exit] = HostTensor::copyOf<float>(points.size(), points);
    SetVector<Operation *> ops;
    auto addUsers = [&](Operation *op) {
      for (Operation *user : op->getUsers())
        if (paths.contains(user))
          ops.insert(user);
    };
    addUsers(exit);
    for (size_t next = 0; next < ops.size(); ++next)
      addUsers(ops[next]);
    SmallVector<Operation *> sorted = ops.takeVector();
    llvm::sort(sorted, std::mem_fn(&Operation::isBeforeInBlock));
    for (Operation *op : sorted)
      run(op, int64_t(points.size()));
  }

  llvm::MapVector<Value, HostTensor> values;
  /// Each comparison that is met has the values that it compares.
  llvm::MapVector<Operation *, HostTensor> compared;

private:
  void run(Operation *op, int64_t count) {
    auto isKnown = [&](Value operand) { return values.contains(operand); };
    auto known = llvm::find_if(op->getOperands(), isKnown);
    if (known == op->getOperands().end())
      return;
    HostTensor first = values[*known];
    if (getComparedOperand(op)) {
      compared[op] = first;
      if (!isa<PointwiseOp>(op->getParentOp()))
        return;
    }
    if (auto table = dyn_cast<PointwiseOp>(op)) {
      values[table.getBody().getArgument(0)] = first;
      for (Operation &inner : table.getBody().front().without_terminator())
        run(&inner, count);
    }
    if (isa<UnaryOp, BinaryOp, ClampOp, PointwiseOp>(op) ||
        isa<PointwiseOp>(op->getParentOp())) {
      auto operands =
          llvm::map_to_vector(op->getOperands(), [&](Value operand) {
            HostTensor stored = findStored(operand);
            return isKnown(operand)
                       ? values[operand]
                       : HostTensor::filled(DType::F32, count,
                                            stored ? findLargest(stored) : 0);
          });
      if (auto result = llvm::expectedToStdOptional(evaluateOn(op, operands)))
        values[op->getResult(0)] = result->cast(DType::F32);
      return;
    }
    if (auto magnitude = dyn_cast<MagnitudeOp>(op)) {
      double factor = magnitude.getFactors()[known - op->getOperands().begin()];
      for (int64_t axis : magnitude.getAxes())
        factor *= double(getShape(*known)[axis]);
      first = first.clone();
      for (float &value : first.mutableValues<float>())
        value = float(std::sqrt(factor * value * value + magnitude.getEps()));
    }
    if (auto sum = dyn_cast<ReduceOp>(op);
        sum && sum.getKind() == ReduceKind::sum) {
      first = first.clone();
      for (int64_t axis : sum.getAxes())
        for (float &value : first.mutableValues<float>())
          value *= std::max<int64_t>(getShape(sum.getInput())[axis], 1);
    }
    values[op->getResult(0)] = first;
  }
};
} // namespace

/// Whether `value` has passed `threshold` on its way up.
static bool isAbove(Operation *comparison, double value, double threshold) {
  using enum BinaryKind;
  BinaryKind kind = cast<BinaryOp>(comparison).getKind();
  bool isLeft = getComparedOperand(comparison)->getOperandNumber() == 0;
  bool tiesAreAbove = kind == eq || kind == ne
                          ? threshold > 0
                          : (kind == lt || kind == ge) == isLeft;
  return tiesAreAbove ? value >= threshold : value > threshold;
}

static std::vector<float> spreadOver(Range range) {
  static constexpr int kSteps = 64;
  std::vector<float> points;
  for (int step = 0; step <= kSteps; ++step)
    points.push_back(std::lerp(range.low, range.high, double(step) / kSteps));
  return points;
}

/// The points start at the end of `range` on the side of `sign`.
static std::vector<float> spreadBeyond(Range range, double sign) {
  static constexpr double kNearest = 0x1p-10, kFarthest = 0x1p20, kStep = 1.01;
  double end = sign < 0 ? range.low : range.high;
  double span = range.getSpan() > 0 ? range.getSpan() : 1;
  std::vector<float> points{float(end)};
  double distance = kNearest;
  while (distance < kFarthest) {
    points.push_back(end + sign * span * distance);
    distance *= kStep;
  }
  return points;
}

/// The outermost thresholds of `comparison` that all the samples lie on one
/// side of, each with whether they lie above it.
static SmallVector<std::pair<double, bool>>
findUncrossed(Operation *comparison, const RangeChooser &chooser,
              const DenseSet<Operation *> &paths) {
  OpOperand *use = getComparedOperand(comparison);
  auto table = dyn_cast<PointwiseOp>(comparison->getParentOp());
  auto exit =
      (table ? table.getInput() : use->get()).getDefiningOp<ObserveOp>();
  const Statistics *seen = exit ? chooser.find(exit) : nullptr;
  if (!seen || mayHoldMasks(exit, *seen))
    return {};
  HostTensor values = Trace(exit, spreadOver(seen->getRange()), paths)
                          .compared.lookup(comparison);
  HostTensor thresholds =
      findStored(comparison->getOperand(1 - use->getOperandNumber()));
  if (!values || thresholds.getNumElements() == 0)
    return {};
  auto [least, most] =
      std::ranges::minmax(thresholds.cast(DType::F64).values<double>());
  BinaryKind kind = cast<BinaryOp>(comparison).getKind();
  SmallVector<std::pair<double, bool>> uncrossed;
  for (double threshold : {least, most}) {
    auto sides = llvm::map_to_vector(values.values<float>(), [&](float value) {
      return isAbove(comparison, value, threshold);
    });
    // A code for 0 is always there.
    bool seeksZero =
        threshold == 0 && (kind == BinaryKind::eq || kind == BinaryKind::ne);
    if (llvm::all_equal(sides) && std::isfinite(threshold) && !seeksZero)
      uncrossed.emplace_back(threshold, sides.front());
  }
  return uncrossed;
}

/// Whether something other than a far threshold tells apart the values seen.
static bool hasOtherReaders(const Trace &within,
                            const DenseSet<Operation *> &far) {
  for (const auto &[value, tensor] : within.values) {
    if (llvm::all_equal(tensor.values<float>()))
      continue;
    for (Operation *user : value.getUsers())
      if (!far.contains(user) && !isa<YieldOp>(user) &&
          (within.compared.contains(user) || user->getNumResults() != 1 ||
           !within.values.contains(user->getResult(0))))
        return true;
  }
  return false;
}

SmallVector<Crossing>
FarThresholds::findCrossings(const ObserverGroup &group,
                             const RangeChooser &chooser) const {
  SmallVector<Crossing> crossings;
  if (paths.empty())
    return crossings;
  Range all;
  SmallVector<ObserveOp> readByOthers;
  for (ObserveOp exit : group) {
    const Statistics *seen = chooser.find(exit);
    if (!seen || !isExit(exit) || observesStored(exit))
      continue;
    all = all.unite(seen->getRange());
    Trace within(exit, spreadOver(seen->getRange()), paths);
    DenseSet<Operation *> far;
    for (Operation *comparison : within.compared.keys()) {
      auto uncrossed = findUncrossed(comparison, chooser, paths);
      if (uncrossed.size() == 2)
        far.insert(comparison);
      uncrossed.erase(llvm::unique(uncrossed), uncrossed.end());
      for (double sign : {-1, 1}) {
        if (uncrossed.empty() || mayHoldMasks(exit, *seen))
          break;
        std::vector<float> points = spreadBeyond(seen->getRange(), sign);
        HostTensor values =
            Trace(exit, points, paths).compared.lookup(comparison);
        auto producer = exit.getInput().getDefiningOp<QuantRoleInterface>();
        for (auto [threshold, wasAbove] : uncrossed) {
          const float *crossed =
              llvm::find_if(values.values<float>(), [&](float value) {
                return !std::isnan(value) &&
                       isAbove(comparison, value, threshold) != wasAbove;
              });
          size_t index = crossed - values.values<float>().begin();
          if (index == 0 || index == points.size())
            continue;
          double value = points[index];
          if (producer)
            if (auto [low, high] = producer.getCodomain();
                value < low || value > high)
              continue;
          crossings.push_back({exit, value, comparison, threshold});
        }
      }
    }
    if (hasOtherReaders(within, far))
      readByOthers.push_back(exit);
  }
  if (crossings.empty())
    return crossings;

  double rms = INFINITY, nearest = INFINITY;
  for (ObserveOp exit : readByOthers)
    if (double own = findOrdinary(exit, *chooser.find(exit)).rms; own > 0)
      rms = std::min(rms, own);
  for (const Crossing &crossing : crossings)
    nearest =
        std::min(nearest, std::max(std::abs(crossing.value), all.getSpan()));
  for (Crossing &crossing : crossings) {
    // Each threshold keeps at least so many codes between itself and 0.
    static constexpr double kLeastCodes = 32, kCheapGrowth = 1.26;
    double size = std::abs(crossing.value);
    Range grown = all.unite({crossing.value, crossing.value});
    if (grown.getSpan() <= kCheapGrowth * all.getSpan() ||
        (std::isinf(rms) && size * kLeastCodes <= UINT8_MAX * nearest))
      crossing.bits = 8;
    else if (fitsBeside(size, rms, 16) &&
             size * kLeastCodes <= INT16_MAX * nearest)
      crossing.bits = 16;
  }
  return crossings;
}

Range FarThresholds::findResults(ObserveOp exit,
                                 const RangeChooser &chooser) const {
  auto table = exit.getInput().getDefiningOp<PointwiseOp>();
  auto input = table ? table.getInput().getDefiningOp<ObserveOp>() : nullptr;
  Range results;
  if (!input || !paths.contains(table))
    return results;
  for (const Crossing &crossing : findCrossings({input}, chooser)) {
    if (crossing.bits == 0 || crossing.bits > input.getBits() ||
        crossing.comparison->getParentOp() != table)
      continue;
    auto result = llvm::expectedToStdOptional(
        evaluateOn(table, HostTensor::filled(DType::F32, 1, crossing.value)));
    // A deep result may be a mask, whose depth its readers decide.
    if (double value = result ? result->getElement(0) : 0;
        !getMaskBounds(exit).admits(value) && !std::isnan(value))
      results = results.unite({value, value});
  }
  return results;
}

void reportUnreached(const ObserverGroup &group, ArrayRef<Crossing> crossings) {
  DenseSet<Operation *> told;
  for (auto [exit, value, comparison, threshold, bits] : crossings) {
    Range reach = getReach(*exit.getQuantizedType());
    // One that even 16 bits do not reach is a guard against masks or overflow.
    if (reach.unite({value, value}) == reach ||
        (bits == 0 && isFill(threshold)) ||
        (bits > 0 && bits <= exit.getBits()) || !told.insert(comparison).second)
      continue;
    if (bits > 0)
      markNeedsInt16(
          group,
          llvm::formatv("8 bits cannot reach the threshold {0:f2}", threshold));
    bool isDirect = getComparedOperand(comparison)->get() == exit;
    emitWarning(comparison->getLoc()) << llvm::formatv(
        "this compares with {0:f2}, which no value will reach: {1} at {2:f2}; "
        "if some should, {3}calibrate or train on samples that do",
        threshold,
        isDirect ? "they saturate"
                 : ("'" + exit.getName() + "' saturates").str(),
        value > 0 ? reach.high : reach.low,
        bits > 0 ? "use the scheme a16w8, or " : "");
  }
}

} // namespace mlir::armedge
