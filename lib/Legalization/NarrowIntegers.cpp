#include "armedge/Analysis/Positions.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"
#include <cmath>

namespace mlir::armedge {

#define GEN_PASS_DEF_NARROWINTEGERSPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// The magnitude of the samples' values, for each argument that has any.
using Magnitudes = DenseMap<Value, double>;
using ValueSet = DenseSet<Value>;

bool isWide(Value value) {
  return isModelTensor(value.getType()) &&
         getElementTypeOrSelf(value).isInteger(64);
}

/// An int32 or int64, whose type says too little about its values.
bool mayBeLarge(Value value) {
  DType dtype = getRealDType(value.getType());
  return dtype == DType::I32 || dtype == DType::I64;
}

bool fitsInt32(IntegerRange range) {
  return range.low >= INT32_MIN && range.high <= INT32_MAX;
}

Expected<Magnitudes> measureInputs(func::FuncOp function, StringRef path) {
  Expected<IntegerInputs> inputs =
      IntegerInputs::read(function, path, mayBeLarge);
  if (!inputs)
    return inputs.takeError();
  Magnitudes magnitudes;
  for (auto [argument, range] : inputs->ranges)
    magnitudes[argument] = range.getMagnitude();
  return magnitudes;
}

/// Tells which int64 tensors can be int32, given bounds on what comes from
/// outside.
class Plan {
public:
  Plan(func::FuncOp function, function_ref<IntegerRange(Value)> assume) {
    // State keeps its width unless both its old and its new value fit.
    ValueSet wideState;
    Signature signature(function);
    IntegerLimits limits = findIndexLimits(function.front());
    for (size_t before = -1; before != wideState.size();) {
      before = wideState.size();
      IntegerRanges ranges(
          function.front(),
          [&](Value value) {
            return wideState.contains(value) ? IntegerRange::within(INFINITY)
                                             : assume(value);
          },
          limits);
      findNarrowValues(function.front(), ranges);
      for (auto [old, updated] :
           llvm::zip(signature.getOldState(), signature.getNewState()))
        if (isWide(old) && !fits(updated.get()))
          wideState.insert(old);
    }
  }

  bool fits(Value value) const { return narrowValues.contains(value); }

  /// Whether `op` has int64 tensors, and can do without them all.
  bool narrows(Operation *op) const {
    if (!isa<InferShapeInterface>(op) || isa<ParameterOp>(op))
      return false;
    SmallVector<Value> values(op->getOperands());
    values.push_back(op->getResult(0));
    llvm::erase_if(values, std::not_fn(isWide));
    return !values.empty() &&
           llvm::all_of(values, [&](Value value) { return fits(value); });
  }

private:
  void findNarrowValues(Block &block, const IntegerRanges &ranges) {
    narrowValues.clear();
    auto visit = [&](ValueRange values) {
      for (Value value : values)
        if (isWide(value) && fitsInt32(ranges.get(value)))
          narrowValues.insert(value);
    };
    visit(block.getArguments());
    for (Operation &op : block)
      visit(op.getResults());
  }

  ValueSet narrowValues;
};

class Narrower {
public:
  Narrower(func::FuncOp function, const Plan &plan)
      : function(function), signature(function), plan(plan),
        builder(function.getContext()) {}

  bool run() {
    Block &block = function.front();
    // All is decided first, since the plan goes by types that are about to
    // change.
    SmallVector<std::pair<OpOperand *, bool>> uses;
    SmallVector<Value> narrowed;
    for (BlockArgument argument : block.getArguments())
      if (plan.fits(argument))
        narrowed.push_back(argument);
    for (Operation &op : block) {
      bool isNarrow = plan.narrows(&op);
      for (OpOperand &use : op.getOpOperands())
        if (isWide(use.get()))
          uses.emplace_back(&use, isNarrow || returnsNarrow(use));
      if (isNarrow && isWide(op.getResult(0)))
        narrowed.push_back(op.getResult(0));
    }

    for (Value value : narrowed)
      value.setType(
          cast<ShapedType>(value.getType()).clone(builder.getI32Type()));
    for (auto [use, isNarrow] : uses)
      if (isWide(use->get()) == isNarrow)
        use->set(getInOtherWidth(*use));
    updateSignature(function);
    narrowInitialState();
    return !narrowed.empty() || !conversions.empty();
  }

private:
  bool returnsNarrow(OpOperand &use) {
    if (!isa<func::ReturnOp>(use.getOwner()))
      return false;
    Value old = signature.getOldState(use);
    return plan.fits(old ? old : use.get());
  }

  Value getInOtherWidth(OpOperand &use) {
    Value value = use.get(), &converted = conversions[value];
    if (converted)
      return converted;
    builder.setInsertionPoint(use.getOwner());
    GraphBuilder graph(builder, use.getOwner()->getLoc());
    auto parameter = value.getDefiningOp<ParameterOp>();
    if (parameter && isStored(value))
      return converted = graph.constant(getStoredTensor(value).cast(DType::I32),
                                        parameter.getName());
    return converted = graph.cast(
               value, builder.getIntegerType(isWide(value) ? 32 : 64));
  }

  void narrowInitialState() {
    for (BlockArgument old : signature.getOldState()) {
      if (!plan.fits(old))
        continue;
      HostTensor initial = loadTensor(signature.getInitialValue(old));
      function.setArgAttr(old.getArgNumber(), kStateMark,
                          storeTensor(initial.cast(DType::I32),
                                      signature.getName(old),
                                      function.getContext()));
    }
  }

  func::FuncOp function;
  Signature signature;
  const Plan &plan;
  OpBuilder builder;
  DenseMap<Value, Value> conversions;
};

/// The bound on what has no samples. It is larger than any vocabulary.
constexpr double kModestMagnitude = 1 << 20;

/// What an input is taken to stay within, where int32's own range is too much.
double getModestBound(Value value, const Magnitudes &magnitudes) {
  auto found = magnitudes.find(value);
  if (found == magnitudes.end())
    return kModestMagnitude;
  return std::max(found->second,
                  std::clamp<double>(16 * found->second, 1024, INT32_MAX));
}

bool truncatesFloats(Operation &op) {
  return isa<CastOp, ToCopyOp, CopyOp>(op) &&
         isRealTensor(op.getOperands().back().getType()) &&
         mayBeLarge(op.getResult(0));
}

/// As `getModestBound`, but `factor` times as far, within int32.
double getWidenedBound(Value value, const Magnitudes &magnitudes,
                       double factor) {
  double modest = getModestBound(value, magnitudes);
  return std::max(modest, std::min<double>(modest * factor, INT32_MAX));
}

/// The largest power of two by which all bounds can grow while `ops` still fit.
double findHeadroom(ArrayRef<Operation *> ops, func::FuncOp function,
                    const Magnitudes &magnitudes) {
  static constexpr int kMaxDoublings = 22;
  auto exponents = llvm::seq(1, kMaxDoublings + 1);
  auto tooLarge = llvm::partition_point(exponents, [&](int exponent) {
    Plan plan(function, [&](Value value) {
      return IntegerRange::within(
          getWidenedBound(value, magnitudes, std::exp2(exponent)));
    });
    return llvm::all_of(ops, [&](Operation *op) { return plan.narrows(op); });
  });
  return std::exp2(tooLarge - exponents.begin());
}

/// The values on whose size that of the integers of `ops` depends.
SetVector<Value> findIntegerSources(ArrayRef<Operation *> ops) {
  SetVector<Value> sources;
  for (Operation *op : ops) {
    sources.insert_range(op->getOperands());
    sources.insert_range(op->getResults());
  }
  for (size_t next = 0; next < sources.size(); ++next) {
    Value value = sources[next];
    if (value.getDefiningOp() && !holdsReals(value.getType()) &&
        getRealDType(value.getType()) != DType::Bool)
      sources.insert_range(value.getDefiningOp()->getOperands());
  }
  return sources;
}

void warnOfBounds(ArrayRef<Operation *> ops, func::FuncOp function,
                  const Magnitudes &magnitudes) {
  SetVector<Value> sources = findIntegerSources(ops);
  double headroom = findHeadroom(ops, function, magnitudes);
  SmallVector<std::string> bounds;
  auto addBound = [&](StringRef name, Value value) {
    bounds.push_back(
        llvm::formatv("|{0}| <= {1}", name,
                      int64_t(getWidenedBound(value, magnitudes, headroom))));
  };
  for (BlockArgument argument : function.getArguments())
    if (mayBeLarge(argument) && sources.contains(argument))
      addBound(getInputName(function, argument.getArgNumber()), argument);
  if (llvm::any_of(sources, [](Value value) {
        return value.getDefiningOp() && truncatesFloats(*value.getDefiningOp());
      }))
    addBound("each float cast to an integer", Value());
  emitWarning(ops.front()->getLoc())
      << "int64 is computed in int32 here, which is checked to be exact for "
      << llvm::join(bounds, " and ");
}

struct NarrowIntegersPass
    : ReportingPass<impl::NarrowIntegersPassBase<NarrowIntegersPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    func::FuncOp function = getEntryFunction(getOperation());
    if (!function || !function.getBody().hasOneBlock() ||
        !SymbolTable::symbolKnownUseEmpty(function, getOperation()))
      return Change::Unchanged;
    Expected<Magnitudes> magnitudes = measureInputs(function, samples);
    if (!magnitudes)
      return emitError(UnknownLoc::get(&getContext()),
                       toString(magnitudes.takeError()));
    Signature signature(function);
    for (BlockArgument old : signature.getOldState())
      if (isWide(old))
        (*magnitudes)[old] = std::max(
            IntegerRange::of(loadTensor(signature.getInitialValue(old)))
                .getMagnitude(),
            kModestMagnitude / 16);

    Plan proven(function, [&](Value value) {
      return IntegerRange::within(
          std::max<double>(magnitudes->lookup(value), INT32_MAX));
    });
    Plan assumed(function, [&](Value value) {
      return IntegerRange::within(getModestBound(value, *magnitudes));
    });
    SmallVector<Operation *> gained;
    for (Operation &op : function.getOps())
      if (assumed.narrows(&op) && !proven.narrows(&op))
        gained.push_back(&op);
    if (gained.empty())
      return changedIf(Narrower(function, proven).run());
    warnOfBounds(gained, function, *magnitudes);
    return changedIf(Narrower(function, assumed).run());
  }
};

} // namespace

} // namespace mlir::armedge
