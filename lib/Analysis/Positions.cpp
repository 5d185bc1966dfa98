#include "armedge/Analysis/Positions.h"
#include "armedge/Data/Samples.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"

namespace mlir::armedge {

Expected<IntegerInputs>
IntegerInputs::read(func::FuncOp function, StringRef samplesPath,
                    function_ref<bool(Value)> isWanted) {
  Signature signature(function);
  ArrayRef<BlockArgument> arguments = signature.getInputs();
  IntegerInputs seen;
  if (samplesPath.empty() || llvm::none_of(arguments, isWanted))
    return seen;
  SmallVector<InputSignature> inputs;
  for (BlockArgument argument : arguments)
    inputs.push_back({signature.getName(argument), Shape(getShape(argument)),
                      getRealDType(argument.getType())});
  auto samples = Samples::open(samplesPath, inputs);
  if (!samples)
    return samples.takeError();
  DenseMap<Value, std::vector<double>> peaks;
  for (size_t index = 0; index < (*samples)->size(); ++index) {
    Expected<Sample> sample = (*samples)->read(index);
    if (!sample)
      return sample.takeError();
    for (auto [argument, tensor] : llvm::zip_equal(arguments, *sample)) {
      if (!isWanted(argument))
        continue;
      IntegerRange range = IntegerRange::of(tensor);
      seen.ranges[argument] =
          range.unite(seen.ranges.lookup_or(argument, range));
      peaks[argument].push_back(range.high);
    }
  }
  for (auto &[argument, values] : peaks) {
    size_t steady = 0;
    for (size_t index = 2; index < values.size(); ++index)
      steady += values[index] > values[index - 1] &&
                values[index] + values[index - 2] == 2 * values[index - 1];
    if (2 * steady >= values.size())
      seen.counting.insert(argument);
  }
  return seen;
}

bool mayBePosition(Value value) {
  return isModelTensor(value.getType()) && !holdsReals(value.getType()) &&
         getRealDType(value.getType()) != DType::Bool &&
         hasStaticShape(value) && countElements(getShape(value)) > 0 &&
         countElements(getShape(value)) <= Positions::kMaxElements;
}

bool onlyRearranges(Operation *op) {
  return isa<ReshapeOp, PermuteOp, ExpandOp, SliceOp, ConcatOp, TileOp, FlipOp,
             UpdateSliceOp>(op);
}

bool worksByElement(Operation *op) {
  return isa<UnaryOp, BinaryOp, ClampOp, WhereOp, CastOp, PointwiseOp>(op);
}

/// The ops that compute integers and conditions from `source`, in order.
static SmallVector<Operation *> findIntegerReaders(BlockArgument source) {
  DenseSet<Value> reached{source};
  SmallVector<Operation *> ops;
  for (Operation &op : *source.getOwner()) {
    if ((!worksByElement(&op) && !onlyRearranges(&op)) ||
        holdsReals(op.getResult(0).getType()) ||
        llvm::none_of(op.getOperands(),
                      [&](Value operand) { return reached.contains(operand); }))
      continue;
    reached.insert(op.getResult(0));
    ops.push_back(&op);
  }
  return ops;
}

/// Whether `next` is `old` after a step. A buffer of past values takes none.
static bool isCounter(BlockArgument old, Value next) {
  DenseMap<Value, bool> hasStepped{{old, false}};
  for (Operation *op : findIntegerReaders(old)) {
    if (!worksByElement(op) && !isa<ReshapeOp>(op))
      continue;
    auto binary = dyn_cast<BinaryOp>(op);
    bool steps = binary && (binary.getKind() == BinaryKind::add ||
                            binary.getKind() == BinaryKind::sub);
    for (Value operand : op->getOperands()) {
      if (!hasStepped.contains(operand))
        continue;
      bool result = steps || hasStepped.at(operand);
      hasStepped[op->getResult(0)] |= result;
    }
  }
  return mayBePosition(old) && hasStepped.lookup(next);
}

/// The range that holds `first`, and all that `next` makes of it. A counter
/// that a comparison resets shows its bound only value by value.
static std::optional<IntegerRange> explore(BlockArgument old, Value next,
                                           IntegerRange first,
                                           IntegerRanges &ranges) {
  static constexpr double kMaxValues = 1 << 16;
  SmallVector<Operation *> ops = findIntegerReaders(old);
  DenseSet<Value> needed{next};
  for (Operation *op : llvm::reverse(ops))
    if (needed.contains(op->getResult(0)))
      needed.insert_range(op->getOperands());
  llvm::erase_if(
      ops, [&](Operation *op) { return !needed.contains(op->getResult(0)); });
  if (llvm::none_of(ops, [](Operation *op) {
        return getRealDType(op->getResult(0).getType()) == DType::Bool;
      }))
    return std::nullopt;

  IntegerRange reached = first, done{first.low, first.low - 1};
  while (done != reached && reached.count() <= kMaxValues) {
    double value = done.high < reached.high ? ++done.high : --done.low;
    ranges.set(old, {value, value});
    for (Operation *op : ops)
      ranges.update(op);
    reached = reached.unite(ranges.get(next));
  }
  return done == reached ? std::optional(reached) : std::nullopt;
}

/// Whether the model itself provides for negative values of `input`.
static bool clampsNegatives(BlockArgument input) {
  return llvm::any_of(findIntegerReaders(input), [](Operation *op) {
    auto clamp = dyn_cast<ClampOp>(op);
    return clamp && clamp.getMin() && clamp.getLowerBound() < 0;
  });
}

/// What nothing bounds is taken to stay within `far`.
static IntegerRanges findRanges(func::FuncOp function,
                                const IntegerInputs &inputs, double far) {
  Signature signature(function);
  DenseMap<Value, IntegerRange> assumed;
  auto assume = [&](Value value) {
    IntegerRange range = assumed.lookup_or(value, IntegerRange::within(far));
    DType dtype = getRealDType(value.getType());
    if (isFloat(dtype) || dtype == DType::Bool)
      return range;
    auto [low, high] = getCodeRange(dtype);
    return range.clampTo({double(low), double(high)});
  };
  for (auto [input, seen] : inputs.ranges)
    if (seen.low >= 0 && !clampsNegatives(cast<BlockArgument>(input)))
      assumed[input] = {0, far};

  IntegerLimits limits = findIndexLimits(function.front());
  auto sweep = [&] { return IntegerRanges(function.front(), assume, limits); };
  for (auto [old, next] :
       llvm::zip(signature.getOldState(), signature.getNewState())) {
    HostTensor initial = loadTensor(signature.getInitialValue(old));
    if (!mayBePosition(old) || !initial)
      continue;
    IntegerRange first = IntegerRange::of(initial);
    IntegerRanges ranges = sweep();
    IntegerRange range = first.unite(ranges.get(next.get()));
    if (auto reached = explore(old, next.get(), first, ranges)) {
      assumed[old] = *reached;
      continue;
    }
    // A side of the first range holds if no step from within passes it.
    double least = std::min(first.low, 0.0), most = std::max(first.high, 0.0);
    assumed[old] = {least, std::max(far, most)};
    if (IntegerRange after = sweep().get(next.get()); after.low >= least)
      range = first.unite(after);
    assumed[old] = {std::min(-far, least), most};
    if (IntegerRange after = sweep().get(next.get()); after.high <= most)
      range = range.clampTo(first.unite(after));
    assumed[old] = range.clampTo(IntegerRange::within(far));
  }
  return sweep();
}

Positions::Positions(func::FuncOp function, const IntegerInputs &inputs)
    : ranges(findRanges(function, inputs, 0x1p30)),
      closerRanges(findRanges(function, inputs, 0x1p29)) {
  Signature signature(function);
  sequential = inputs.counting;
  for (auto [old, next] :
       llvm::zip(signature.getOldState(), signature.getNewState()))
    if (isCounter(old, next.get()))
      sequential.insert(old);
  IntegerLimits written;
  for (PutOp put : function.getOps<PutOp>())
    written[put.getIndices()] = IntegerRange::within(INFINITY);
  propagateLimits(function.front(), written);
  for (const auto &[value, limit] : written)
    if (mayBePosition(value) && !isStored(value))
      sequential.insert(value);

  positions = sequential;
  for (const auto &[value, limit] : findIndexLimits(function.front()))
    if (mayBePosition(value))
      positions.insert(value);
  // All that a lone byte can hold has a code, so nothing is lost if it is none.
  for (BlockArgument input : signature.getInputs())
    if (mayBePosition(input) && countElements(getShape(input)) == 1 &&
        getByteWidth(getRealDType(input.getType())) == 1)
      positions.insert(input);

  for (Operation &op : function.getOps()) {
    if (op.getNumResults() != 1 || !mayBePosition(op.getResult(0)))
      continue;
    auto sort = dyn_cast<SortOp>(op);
    if (isa<ArgmaxOp>(op) || (sort && sort.getIndices()))
      positions.insert(op.getResult(0));
    if (!worksByElement(&op) && !onlyRearranges(&op))
      continue;
    for (DenseSet<Value> *set : {&positions, &sequential})
      if (llvm::any_of(op.getOperands(),
                       [&](Value operand) { return set->contains(operand); }))
        set->insert(op.getResult(0));
  }
}

Expected<Positions> Positions::find(func::FuncOp function,
                                    StringRef samplesPath) {
  Expected<IntegerInputs> inputs =
      IntegerInputs::read(function, samplesPath, mayBePosition);
  if (!inputs)
    return inputs.takeError();
  return Positions(function, *inputs);
}

std::optional<IntegerRange> Positions::getBounds(Value value) const {
  IntegerRange range = ranges.get(value);
  if (range != closerRanges.get(value) || range.getMagnitude() > 0x1p30)
    return std::nullopt;
  return range;
}

} // namespace mlir::armedge
