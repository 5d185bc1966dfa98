#include "Decompositions/Decompositions.h"
#include "Utils/IntegerFunctions.h"
#include "armedge/Analysis/Positions.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_COUNTININTEGERSPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// No stored number counts more units, so that a step still fits int32.
constexpr double kMostUnits = 0x1p28;

std::vector<double> getNumbers(const HostTensor &tensor) {
  return tensor.cast(DType::F64).values<double>().vec();
}

bool isWholeNumber(double x) {
  return x == std::round(x) && std::abs(x) <= kMostUnits;
}

/// The integers or conditions of which `value` is the cast, or null.
Value getCastIntegers(Value value) {
  auto cast = value.getDefiningOp<CastOp>();
  return cast && isFloatTensor(value.getType()) &&
                 !holdsReals(cast.getInput().getType())
             ? cast.getInput()
             : nullptr;
}

HostTensor mapToInt32(const HostTensor &reals,
                      function_ref<double(double)> round) {
  HostTensor result = HostTensor::allocate(DType::I32, reals.getShape());
  for (auto [whole, real] :
       llvm::zip_equal(result.mutableValues<int32_t>(), getNumbers(reals)))
    whole = int32_t(std::clamp<double>(round(real), -INT32_MAX, INT32_MAX));
  return result;
}

/// A copy of the elementwise or rearranging `op` that works on int32.
Value copyForInt32(Operation *op, ValueRange operands, GraphBuilder &graph) {
  Operation *copy = graph.builder.clone(*op);
  copy->setOperands(operands);
  copy->setDiscardableAttrs(graph.builder.getDictionaryAttr({}));
  Value result = copy->getResult(0);
  if (isFloatTensor(result.getType()))
    result.setType(
        cast<ShapedType>(result.getType()).clone(graph.builder.getI32Type()));
  return result;
}

/// Float state whose next value follows from the old one by stored steps.
class FloatCounter {
public:
  FloatCounter(func::FuncOp function, BlockArgument old)
      : function(function), signature(function), old(old),
        next(*signature.getNewState(old)),
        initial(loadTensor(signature.getInitialValue(old))) {}

  bool convert() {
    if (!initial || !isFloatTensor(old.getType()) || !hasStaticShape(old) ||
        countElements(getShape(old)) > Positions::kMaxElements ||
        function.getArgAttr(old.getArgNumber(), kKeepFloatMark) ||
        !visit(next.get()) || !readsOld || !steps || !chooseUnit())
      return false;
    OpBuilder builder = OpBuilder::atBlockBegin(&function.front());
    auto uses = llvm::to_vector(llvm::make_pointer_range(old.getUses()));
    old.setType(cast<ShapedType>(old.getType()).clone(builder.getI32Type()));
    GraphBuilder graph(builder, next.get().getLoc());
    Value real = buildReals(old, graph);
    for (OpOperand *use : uses)
      use->set(real);
    counts[real] = old;
    // A later reader of a step's result takes it from the integers.
    Value last = next.get();
    Value count = buildCounts(last, graph);
    for (Operation *op : ops) {
      builder.setInsertionPoint(op);
      graph.location = op->getLoc();
      Operation *previous = op->getPrevNode();
      op->getResult(0).replaceAllUsesWith(
          buildReals(counts.at(op->getResult(0)), graph));
      passOnMarks(op, previous);
    }
    next.set(count);
    function.setArgAttr(old.getArgNumber(), kStateMark,
                        storeTensor(countUnits(initial), signature.getName(old),
                                    function.getContext()));
    updateSignature(function);
    return true;
  }

private:
  /// Whether `value` can be counted in some unit. Gathers what that must suit.
  bool visit(Value value) {
    static constexpr size_t kMaxOps = 32;
    readsOld |= value == old;
    if (HostTensor stored = getStoredValues(value)) {
      llvm::append_range(numbers, getNumbers(stored));
      return true;
    }
    if (getCastIntegers(value)) {
      numbers.push_back(1);
      return isCondition(value);
    }
    Operation *op = value.getDefiningOp();
    if (!op || ops.contains(op))
      return op || value == old;
    if (ops.size() == kMaxOps || op->hasAttr(kKeepFloatMark) ||
        !isFloatTensor(value.getType()))
      return false;
    ops.insert(op);
    if (auto clamp = dyn_cast<ClampOp>(op)) {
      for (double bound : {clamp.getLowerBound(), clamp.getUpperBound()})
        if (std::isfinite(bound))
          numbers.push_back(bound);
      return visit(clamp.getInput());
    }
    if (auto where = dyn_cast<WhereOp>(op)) {
      noteCondition(where.getCondition());
      return visit(where.getOnTrue()) && visit(where.getOnFalse());
    }
    if (auto binary = dyn_cast<BinaryOp>(op))
      return visitBinary(binary);
    return isa<ReshapeOp, ExpandOp>(op) && visit(op->getOperand(0));
  }

  bool visitBinary(BinaryOp op) {
    using enum BinaryKind;
    BinaryKind kind = op.getKind();
    if (kind == mul) {
      for (unsigned side : {0, 1}) {
        if (!isCondition(op->getOperand(side)))
          continue;
        noteCondition(getCastIntegers(op->getOperand(side)));
        return visit(op->getOperand(1 - side));
      }
      return false;
    }
    if (kind == remainder || kind == fmod) {
      period = getStoredScalar(op.getRhs()).value_or(0);
      if (!(period > 0))
        return false;
    } else if (!llvm::is_contained({add, sub, min, max}, kind)) {
      return false;
    }
    steps |= kind == add || kind == sub;
    return visit(op.getLhs()) && visit(op.getRhs());
  }

  static bool isCondition(Value value) {
    Value integers = getCastIntegers(value);
    return integers && getRealDType(integers.getType()) == DType::Bool;
  }

  void noteCondition(Value condition) {
    SetVector<Value> sources;
    sources.insert(condition);
    for (size_t index = 0; index < sources.size(); ++index)
      if (Operation *op = sources[index].getDefiningOp();
          op && worksByElement(op))
        sources.insert_range(op->getOperands());
    comparesItself |= sources.contains(old);
  }

  bool chooseUnit() {
    llvm::append_range(numbers, getNumbers(initial));
    double least = INFINITY, most = 0;
    for (double number : numbers) {
      if (!std::isfinite(number))
        return false;
      most = std::max(most, std::abs(number));
      if (number != 0)
        least = std::min(least, std::abs(number));
    }
    auto suits = [&](double tolerance) {
      return most <= kMostUnits * unit &&
             llvm::all_of(numbers, [&](double number) {
               return std::abs(std::remainder(number, unit)) <=
                      tolerance * std::abs(number);
             });
    };
    for (int bits = 0; bits <= 8; ++bits)
      if (unit = std::exp2(-bits); suits(0))
        return true;
    // Floats round such steps, which decides when a comparison resets them.
    if (comparesItself)
      return false;
    if (unit = least; suits(0x1p-22))
      return true;
    unit = period / kMostUnits;
    return period > 0 && suits(0x1p-12);
  }

  HostTensor countUnits(const HostTensor &reals) const {
    return mapToInt32(reals, [&](double x) { return std::round(x / unit); });
  }

  Value buildReals(Value count, GraphBuilder &graph) const {
    Value real = graph.cast(count, graph.builder.getF32Type());
    return unit == 1 ? real
                     : graph.binary(BinaryKind::mul, real, graph.literal(unit));
  }

  /// Builds at the insertion point, or for one of `ops` ahead of that.
  Value buildCounts(Value value, GraphBuilder &graph) {
    if (Value known = counts.lookup(value))
      return known;
    Type int32 = graph.builder.getI32Type();
    if (HostTensor stored = getStoredValues(value))
      return graph.constant(countUnits(stored), "scalar");
    if (Value condition = getCastIntegers(value)) {
      Value whole = graph.cast(condition, int32);
      if (unit == 1)
        return whole;
      return graph.binary(
          BinaryKind::mul, whole,
          graph.constant(countUnits(HostTensor::scalar(1.0)), "scalar"));
    }
    Operation *op = value.getDefiningOp();
    OpBuilder builder(op);
    GraphBuilder here(builder, op->getLoc());
    auto binary = dyn_cast<BinaryOp>(op);
    bool needsFactor = binary && binary.getKind() == BinaryKind::mul;
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
      if (isa<WhereOp>(op) && operand == op->getOperand(0))
        return operand;
      if (isCondition(operand) && std::exchange(needsFactor, false))
        return here.cast(getCastIntegers(operand), int32);
      return buildCounts(operand, here);
    });
    auto clamp = dyn_cast<ClampOp>(op);
    auto count = [&](double bound) {
      return std::isinf(bound) ? std::nullopt
                               : std::optional(std::round(bound / unit));
    };
    return counts[value] =
               clamp ? here.clamp(operands[0], count(clamp.getLowerBound()),
                                  count(clamp.getUpperBound()))
                     : copyForInt32(op, operands, here);
  }

  func::FuncOp function;
  Signature signature;
  BlockArgument old;
  OpOperand &next;
  HostTensor initial;

  SetVector<Operation *> ops;
  std::vector<double> numbers;
  bool readsOld = false, steps = false, comparesItself = false;
  double period = 0;

  /// The real number that a count of 1 stands for.
  double unit = 1;
  DenseMap<Value, Value> counts;
};

/// Moves ops on a position's cast to float ahead of that cast.
class CastSinker {
public:
  explicit CastSinker(const Positions &positions) : positions(positions) {}

  bool run(Block &block) {
    // Only a comparison, a remainder or a cast back gains by integers.
    DenseSet<Value> wanted;
    for (Operation &op : llvm::reverse(block))
      if (op.getNumResults() == 1 &&
          (gains(&op) || (keepsWhole(&op) && wanted.contains(op.getResult(0)))))
        wanted.insert_range(op.getOperands());
    bool changed = false;
    for (Operation &op : block) {
      if (op.getNumResults() != 1 || op.hasAttr(kKeepFloatMark) ||
          !(gains(&op) ||
            (keepsWhole(&op) && wanted.contains(op.getResult(0)))))
        continue;
      OpBuilder builder(&op);
      GraphBuilder graph(builder, op.getLoc());
      Operation *previous = op.getPrevNode();
      Value whole = build(&op, graph);
      if (!whole)
        continue;
      built.insert(whole);
      Value result = op.getResult(0);
      result.replaceAllUsesWith(
          graph.cast(whole, getElementTypeOrSelf(result)));
      if (isFloatTensor(result.getType()))
        passOnMarks(&op, previous);
      changed = true;
    }
    return changed;
  }

private:
  static bool gains(Operation *op) {
    using enum BinaryKind;
    if (auto binary = dyn_cast<BinaryOp>(op))
      return binary.isComparison() ||
             llvm::is_contained({remainder, fmod, floor_div, trunc_div},
                                binary.getKind());
    return isa<CastOp>(op) && mayBePosition(op->getResult(0));
  }

  static bool keepsWhole(Operation *op) {
    auto binary = dyn_cast<BinaryOp>(op);
    return isa<ReshapeOp, ExpandOp, PermuteOp>(op) ||
           (binary && (binary.getKind() == BinaryKind::add ||
                       binary.getKind() == BinaryKind::sub));
  }

  Value findPosition(Value real) const {
    Value whole = getCastIntegers(real);
    return whole && (positions.contains(whole) || built.contains(whole))
               ? whole
               : nullptr;
  }

  /// The stored operand number `side` of `op` as integers that give the same
  /// result, or null.
  static HostTensor roundOperand(BinaryOp op, unsigned side) {
    using enum BinaryKind;
    HostTensor stored = getStoredValues(op->getOperand(side));
    if (!stored)
      return {};
    std::vector<double> numbers = getNumbers(stored);
    BinaryKind kind = op.getKind();
    if (llvm::is_contained({lt, le, gt, ge}, kind) &&
        llvm::none_of(numbers, [](double x) { return std::isnan(x); })) {
      bool roundsUp = (kind == lt || kind == ge) == (side == 1);
      return mapToInt32(stored, [&](double x) {
        return roundsUp ? std::ceil(float(x)) : std::floor(float(x));
      });
    }
    // The U55 divides only by one constant.
    bool divides = gains(op) && !op.isComparison();
    if (!llvm::all_of(numbers, isWholeNumber) ||
        (divides && (side == 0 || numbers.size() != 1 || numbers[0] == 0)))
      return {};
    return stored.cast(DType::I32);
  }

  Value build(Operation *op, GraphBuilder &graph) const {
    auto isPosition = [&](Value real) { return bool(findPosition(real)); };
    if (llvm::none_of(op->getOperands(), isPosition))
      return nullptr;
    if (isa<CastOp>(op))
      return findPosition(op->getOperand(0));
    auto binary = dyn_cast<BinaryOp>(op);
    if (binary && gains(op) && !binary.isComparison() &&
        !isStored(binary.getRhs()))
      return nullptr;
    HostTensor stored;
    for (OpOperand &operand : op->getOpOperands()) {
      if (isPosition(operand.get()))
        continue;
      stored = binary ? roundOperand(binary, operand.getOperandNumber())
                      : HostTensor();
      if (!stored)
        return nullptr;
    }
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
      Value whole = findPosition(operand);
      return whole ? graph.cast(whole, graph.builder.getI32Type())
                   : graph.constant(stored, "scalar");
    });
    return copyForInt32(op, operands, graph);
  }

  const Positions &positions;
  DenseSet<Value> built;
};

struct CountInIntegersPass
    : ReportingPass<impl::CountInIntegersPassBase<CountInIntegersPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    func::FuncOp function = getEntryFunction(getOperation());
    if (!function || !function.getBody().hasOneBlock() ||
        !getTarget(function).isQuantized() ||
        !SymbolTable::symbolKnownUseEmpty(function, getOperation()))
      return Change::Unchanged;
    bool changed = false;
    for (BlockArgument old : Signature(function).getOldState())
      changed |= FloatCounter(function, old).convert();
    if (llvm::any_of(function.getOps<CastOp>(), [](CastOp cast) {
          return getCastIntegers(cast) && mayBePosition(cast.getInput());
        })) {
      Expected<Positions> positions = Positions::find(function, samples);
      if (!positions)
        return emitError(UnknownLoc::get(&getContext()),
                         toString(positions.takeError()));
      changed |= CastSinker(*positions).run(function.front());
    }
    if (changed)
      eraseUnusedOps(function.front());
    return changedIf(changed);
  }
};

} // namespace

} // namespace mlir::armedge
