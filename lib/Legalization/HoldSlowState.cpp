#include "Decompositions/Decompositions.h"
#include "Utils/IntegerFunctions.h"
#include "armedge/Analysis/SlowState.h"
#include "armedge/Dialect/Scheme.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Simulation.h"
#include "armedge/Fitting/Passes.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_HOLDSLOWSTATEPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// State that moves by this share of its size in a step, or less, is slow. It
/// then stops up to 6% of its range from where it should be in int8, and 1% in
/// int16.
constexpr double kSlowInInt8 = 0x1p-5, kSlowInInt16 = 0x1p-9;

/// Whether `value` depends on the state `old`, in this step or over several.
bool dependsOnState(Value value, BlockArgument old,
                    const Signature &signature) {
  SetVector<Value> sources;
  sources.insert(value);
  for (size_t index = 0; index < sources.size(); ++index) {
    if (Operation *op = sources[index].getDefiningOp())
      sources.insert_range(op->getOperands());
    else if (OpOperand *next =
                 signature.getNewState(cast<BlockArgument>(sources[index])))
      sources.insert(next->get());
  }
  return sources.contains(old);
}

/// State that keeps nearly all of its old value, and what the samples do to it.
class RetainedState {
public:
  RetainedState(func::FuncOp function, BlockArgument old)
      : function(function), old(old),
        next(Signature(function).getNewState(old)), retention(old),
        levels(countElements(getShape(old))), changes(levels.size()) {}

  bool mayBeSlow() const {
    return retention.isComputed(next->get()) &&
           std::abs(getLoss()) <= kSlowInInt8;
  }

  void see(Value value, const HostTensor &tensor) {
    if (value == old)
      before = tensor;
    if (value != next->get())
      return;
    ++steps;
    for (auto [level, change, was, is] : llvm::zip_equal(
             levels, changes, before.values<float>(), tensor.values<float>())) {
      if (!std::isfinite(is - was))
        continue;
      level += was;
      change += is - was;
      size = std::max<double>({size, std::abs(was), std::abs(is)});
      power += double(is - was) * (is - was);
      moves += is != was;
    }
  }

  /// Returns whether the state is slow.
  bool hold() {
    if (moves == 0)
      return false;
    // Holding another state may have replaced the tensors that this one reads.
    retention = Retention(old);
    HostTensor settled = findSettledValue();
    // A total loses nothing, so only its samples tell how fast it moves.
    double pace =
        getLoss() > 0x1p-24 ? getLoss() : std::sqrt(power / moves) / size;
    Scheme scheme = getScheme(next->get().getDefiningOp());
    if (pace > kSlowInInt8 || scheme.isFloat())
      return false;
    unsigned number = old.getArgNumber();
    std::string name = getInputName(function, number);
    auto store = [&](const HostTensor &tensor) {
      return storeTensor(tensor, name, function.getContext());
    };
    if (scheme.activationBits > 8 && pace <= kSlowInInt16) {
      countInInt32();
      function.setArgAttr(number, kWideStateMark,
                          Builder(function).getF64FloatAttr(getUnit()));
      HostTensor initial = loadTensor(Signature(function).getInitialValue(old));
      function.setArgAttr(number, kStateMark, store(toCounts(initial)));
      settled = settled ? toCounts(settled) : settled;
    } else {
      function.setArgAttr(number, kSlowStateMark,
                          UnitAttr::get(function.getContext()));
    }
    if (settled)
      function.setArgAttr(number, kSettledStateMark, store(settled));
    return true;
  }

private:
  /// The state may grow to 16 times its size before int32 saturates.
  static constexpr double kCountsOfSize = 0x1p26, kMostCounts = 0x1p30;

  double getLoss() const { return 1 - retention.get(next->get()); }

  /// Where an average of other tensors would go if their samples went on. The
  /// result is null if the state is none, or has got there.
  HostTensor findSettledValue() {
    static constexpr double kLeastGrowth = 1.02;
    Retention::Terms terms = retention.getTerms(next->get());
    if (!terms.contains(old) || llvm::any_of(terms.keys(), [&](Value term) {
          return term != old && dependsOnState(term, old, Signature(function));
        }))
      return {};
    HostTensor settled = HostTensor::allocate(DType::F32, getShape(old));
    double largest = 0;
    for (auto [value, level, change, kept] : llvm::zip_equal(
             settled.mutableValues<float>(), levels, changes, terms[old])) {
      value = (level + (1 - kept > 0x1p-24 ? change / (1 - kept) : 0)) / steps;
      largest = std::max<double>(largest, std::abs(value));
    }
    if (!(largest > kLeastGrowth * size))
      return {};
    size = largest;
    return settled;
  }

  double getUnit() const { return size / kCountsOfSize; }

  double toCount(double real) const {
    return std::clamp(std::round(real / getUnit()), -kMostCounts, kMostCounts);
  }

  HostTensor toCounts(const HostTensor &reals) const {
    HostTensor result = reals.cast(DType::F64).clone();
    for (double &value : result.mutableValues<double>())
      value = toCount(value);
    return result.cast(DType::I32);
  }

  /// Adds the change of each step to an int32, and so never rounds the state.
  void countInInt32() {
    Value last = next->get();
    Operation *model = last.getDefiningOp();
    OpBuilder builder = OpBuilder::atBlockBegin(&function.front());
    GraphBuilder graph(builder, last.getLoc());
    auto buildReals = [&](Value counts) {
      return graph.binary(BinaryKind::mul,
                          graph.cast(counts, builder.getF32Type()),
                          graph.literal(getUnit()));
    };
    auto uses = llvm::to_vector(llvm::make_pointer_range(old.getUses()));
    old.setType(cast<ShapedType>(old.getType()).clone(builder.getI32Type()));
    Operation *first = &function.front().front();
    oldReals = buildReals(old);
    for (Operation &op :
         llvm::make_range(function.front().begin(), first->getIterator()))
      if (!isStoredOp(&op))
        op.setDiscardableAttrs(model->getDiscardableAttrDictionary());
    for (OpOperand *use : uses)
      use->set(oldReals);

    builder.setInsertionPoint(model);
    Operation *previous = model->getPrevNode();
    Value counts =
        graph.clamp(buildCounts(last, graph), -kMostCounts, kMostCounts);
    Value reals = buildReals(counts);
    passOnMarks(model, previous);

    last.replaceAllUsesWith(reals);
    next->set(counts);
    updateSignature(function);
  }

  Value buildCounts(Value value, GraphBuilder &graph) {
    Type int32 = graph.builder.getI32Type();
    if (value == old || value == oldReals)
      return old;
    if (HostTensor stored = getStoredValues(value))
      return graph.constant(toCounts(stored), "counts");
    if (retention.get(value) <= 0)
      return graph.cast(graph.clamp(graph.binary(BinaryKind::mul, value,
                                                 graph.literal(1 / getUnit())),
                                    -kMostCounts, kMostCounts),
                        int32);
    Operation *op = value.getDefiningOp();
    if (!Retention::selects(op))
      return buildSum(value, graph);
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
      return isa<WhereOp>(op) && operand == op->getOperand(0)
                 ? operand
                 : buildCounts(operand, graph);
    });
    if (auto clamp = dyn_cast<ClampOp>(op))
      return graph.clamp(operands[0], toCount(clamp.getLowerBound()),
                         toCount(clamp.getUpperBound()));
    Operation *copy = graph.builder.clone(*op);
    copy->setOperands(operands);
    copy->getResult(0).setType(cast<ShapedType>(value.getType()).clone(int32));
    return copy->getResult(0);
  }

  /// The counts of the term that carries the state, and those of the rest.
  Value buildSum(Value sum, GraphBuilder &graph) {
    Retention::Terms terms = retention.getTerms(sum);
    auto &[carrier, kept] = *llvm::max_element(terms, [&](auto &x, auto &y) {
      return retention.get(x.first) * *llvm::max_element(x.second) <
             retention.get(y.first) * *llvm::max_element(y.second);
    });
    // A fast element moves by several counts at once, so that the changes of
    // all elements fill one range.
    static constexpr double kMostStride = 1 << 12;
    double leastLoss = 1 - *llvm::max_element(kept);
    std::vector<double> strides;
    for (double &factor : kept) {
      factor -= 1;
      strides.push_back(
          leastLoss > 0x1p-24
              ? std::clamp(std::round(-factor / leastLoss), 1.0, kMostStride)
              : 1);
    }
    auto buildStored = [&](ArrayRef<double> numbers, DType dtype) {
      HostTensor tensor = llvm::all_equal(numbers)
                              ? HostTensor::scalar(numbers.front())
                              : HostTensor::copyOf(getShape(sum), numbers);
      return graph.constant(tensor.cast(dtype), "factors");
    };
    Value change;
    std::vector<double> offsets(strides.size());
    for (auto &[term, factors] : terms) {
      for (auto [factor, stride] : llvm::zip_equal(factors, strides))
        factor /= getUnit() * stride;
      if (HostTensor stored = getStoredValues(term)) {
        stored = stored.broadcastTo(getShape(sum));
        for (auto [index, offset] : llvm::enumerate(offsets))
          offset += factors[index] * stored.getElement(index);
      } else if (llvm::any_of(factors, [](double x) { return x != 0; })) {
        Value part =
            graph.binary(BinaryKind::mul, term == old ? oldReals : term,
                         buildStored(factors, DType::F32));
        change = change ? graph.binary(BinaryKind::add, change, part) : part;
      }
    }
    Value step = buildStored(offsets, DType::I32);
    if (change) {
      change = graph.cast(change, graph.builder.getI32Type());
      step = getStoredScalar(step) == 0
                 ? change
                 : graph.binary(BinaryKind::add, change, step);
    }
    if (*llvm::max_element(strides) > 1)
      step =
          graph.binary(BinaryKind::mul, step, buildStored(strides, DType::I32));
    return graph.binary(BinaryKind::add, buildCounts(carrier, graph), step);
  }

  func::FuncOp function;
  BlockArgument old;
  OpOperand *next;
  Retention retention;
  Value oldReals;

  HostTensor before;
  /// These are each element's sums over the steps.
  std::vector<double> levels, changes;
  double steps = 0, moves = 0, power = 0, size = 0;
};

struct HoldSlowStatePass
    : ReportingPass<impl::HoldSlowStatePassBase<HoldSlowStatePass>> {
  using ReportingPass::ReportingPass;

  Error measure(func::FuncOp function, MutableArrayRef<RetainedState> states) {
    Expected<Simulation> simulation = Simulation::open(function, samples);
    if (!simulation)
      return simulation.takeError();
    return simulation->stream("Following slow state", SIZE_MAX,
                              [&](Value value, const HostTensor &tensor) {
                                for (RetainedState &state : states)
                                  state.see(value, tensor);
                                return OrderedStep();
                              });
  }

  FailureOr<Change> transform() override {
    func::FuncOp function = getEntryFunction(getOperation());
    if (!function || !function.getBody().hasOneBlock() || samples.empty() ||
        !getTarget(function).isQuantized() ||
        !SymbolTable::symbolKnownUseEmpty(function, getOperation()))
      return Change::Unchanged;
    std::vector<RetainedState> states;
    for (BlockArgument old : Signature(function).getOldState())
      if (isFloatTensor(old.getType()) && hasStaticShape(old) &&
          !function.getArgAttr(old.getArgNumber(), kSlowStateMark))
        if (RetainedState state(function, old); state.mayBeSlow())
          states.push_back(std::move(state));
    if (states.empty())
      return Change::Unchanged;
    if (Error error = measure(function, states))
      return emitError(UnknownLoc::get(&getContext()),
                       toString(std::move(error)));
    bool changed = false;
    for (RetainedState &state : states)
      changed |= state.hold();
    if (changed)
      eraseUnusedOps(function.front());
    return changedIf(changed);
  }
};

} // namespace

} // namespace mlir::armedge
