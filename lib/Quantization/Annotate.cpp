#include "armedge/Dialect/PixelInput.h"
#include "armedge/Dialect/RuntimeWeights.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Observers.h"
#include "armedge/Quantization/Passes.h"
#include "armedge/Quantization/Sparsity.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_ANNOTATEPASS
#include "armedge/Quantization/Passes.h.inc"

namespace {

/// What the readers of a tensor ask of its width.
struct Demand {
  void add(const Demand &other) {
    bits = std::max(bits, other.bits);
    takesAny |= other.takesAny;
  }

  /// The width for a producer whose own scheme has `ownBits`.
  int64_t resolve(int64_t ownBits) const {
    return takesAny || bits == 0 ? std::max(bits, ownBits) : bits;
  }

  /// The largest width that a reader needs, or 0 if none needs a certain one.
  int64_t bits = 0;
  /// Some reader takes the tensor as it comes.
  bool takesAny = false;
};

bool holdsExactly(Type type, const HostTensor &values) {
  if (!isa<quant::QuantizedType>(type) ||
      !isQuantizedTensor(RankedTensorType::get(values.getShape(), type)) ||
      QuantParams::of(type).bits < 2 || QuantParams::of(type).bits > 16)
    return false;
  return dequantizeTensor(quantizeTensor(values, type), type).values<float>() ==
         values.values<float>();
}

/// The NPU's weights have no zero point.
/// This gives symmetric int8 for `values`, whose step is that of `given` in
/// each channel where that reaches far enough.
QuantParams centreCodes(const HostTensor &values, const QuantParams &given,
                        int64_t axis) {
  int64_t channels = values.getDim(axis);
  QuantParams centred{.scales = given.scales,
                      .zeroPoints = SmallVector<int64_t, 1>(channels, 0),
                      .axis = axis,
                      .bits = 8,
                      .isSigned = true,
                      .minCode = -INT8_MAX,
                      .maxCode = INT8_MAX};
  if (given.axis != axis)
    centred.scales.assign(channels, *llvm::min_element(given.scales));
  int64_t run = countElements(values.getShape().drop_front(axis + 1));
  for (auto [index, value] : llvm::enumerate(values.values<float>())) {
    double &scale = centred.scales[index / run % channels];
    if (std::abs(value) >= (INT8_MAX + 0.5) * scale)
      scale = std::abs(value) / float(INT8_MAX);
  }
  return centred;
}

int64_t getActivationBits(OpOperand &use) {
  return isRuntimeWeights(use) ? 8 : getScheme(use.getOwner()).activationBits;
}

class Annotator {
public:
  explicit Annotator(func::FuncOp function)
      : function(function), signature(function), observers(function),
        globalBits(getGlobalScheme(function).activationBits),
        constants(findConstantOps(function)),
        preparation(findWeightPreparation(function)) {}

  bool run() {
    SmallVector<Operation *> ops(llvm::make_pointer_range(function.getOps()));
    for (Operation *op : llvm::reverse(ops))
      if (getRole(op) == QuantRole::Shared)
        sharedDemands[op] = getSharedDemand(op);

    // Each observer goes to the front of the block.
    for (BlockArgument argument : llvm::reverse(function.getArguments()))
      observeArgument(argument);
    for (Operation *op : ops) {
      if (getRole(op) == QuantRole::Observed && !fused.contains(op))
        annotate(op);
      else if (getRole(op) == QuantRole::Shared && !fused.contains(op))
        narrowOperands(op);
    }
    for (OpOperand &result : signature.getResults())
      observeResult(result);
    for (auto op : function.getOps<WeightedOpInterface>())
      separateWeight(op);
    markSparseOps(function, observers);
    return observers.hasCreatedAny();
  }

private:
  QuantRole getRole(Operation *op) const {
    return preparation.contains(op) ? QuantRole::None : getEffectiveRole(op);
  }

  Demand getSharedDemand(Operation *op) const {
    if (auto scheme = readSchemeMark(op->getDiscardableAttr(kSchemeMark)))
      return {scheme->activationBits};
    if (!isFloatTensor(op->getResult(0).getType()))
      return {.takesAny = true};
    return getDemand(op->getResult(0));
  }

  Demand getDemand(OpOperand &use) const {
    Operation *user = use.getOwner();
    if (isa<SymSizeOp, AssertOp>(user))
      return {};
    if (auto observer = dyn_cast<ObserveOp>(user))
      return {observer.getBits()};
    if (isa<func::ReturnOp>(user))
      if (std::optional<Scheme> scheme = getResultScheme(use))
        return {scheme->activationBits};
    if (getRole(user) == QuantRole::None || !isQuantizable(use))
      return {.takesAny = true};
    if (getRole(user) == QuantRole::Shared)
      return sharedDemands.lookup(user);
    return {getActivationBits(use)};
  }

  Demand getDemand(Value value) const {
    Demand demand;
    for (OpOperand &use : value.getUses())
      demand.add(getDemand(use));
    return demand;
  }

  std::optional<Scheme> getResultScheme(OpOperand &result) const {
    return readSchemeMark(func::FuncOp(function).getResultAttr(
        result.getOperandNumber(), kSchemeMark));
  }

  bool isComputedOnCodes(Value value) const {
    Operation *producer = value.getDefiningOp();
    return producer && getRole(producer) != QuantRole::None;
  }

  ObserveOp observeForAll(Value value, int64_t bits) {
    if (ObserveOp existing = getSoleObserver(value))
      return existing;
    ObserveOp observer =
        observers.create(value, QuantSpec::forActivations(bits));
    value.replaceAllUsesExcept(observer, observer);
    return observer;
  }

  /// Pixels are exact in 8 bits, so no reader needs a wider copy of them.
  void observePixels(Value value, Type type) {
    ObserveOp observer = observeForAll(value, 8);
    observer.setQuantizedType(type);
    for (Operation *user : observer->getUsers())
      if (isa<PermuteOp, ReshapeOp>(user))
        observePixels(user->getResult(0), type);
  }

  void observeArgument(BlockArgument argument) {
    if (!isFloatTensor(argument.getType()) || argument.use_empty())
      return;
    unsigned index = argument.getArgNumber();
    if (std::optional<PixelInput> pixels = PixelInput::of(function, index))
      return observePixels(
          argument,
          pixels->getExactType(/*isSigned=*/true, function.getContext()));
    if (auto scheme = readSchemeMark(function.getArgAttr(index, kSchemeMark))) {
      observeForAll(argument, scheme->activationBits);
      return;
    }
    // Rounding an input that only float ops read would gain nothing.
    bool isNeeded = llvm::any_of(argument.getUses(), [&](OpOperand &use) {
      Operation *user = use.getOwner();
      return isa<func::ReturnOp>(user)
                 ? globalBits != 0
                 : getRole(user) != QuantRole::None && isQuantizable(use);
    });
    if (OpOperand *updated = signature.getNewState(argument))
      isNeeded |= isComputedOnCodes(updated->get());
    if (isNeeded)
      observeForAll(argument, getDemand(argument).resolve(getDefaultBits()));
  }

  int64_t getDefaultBits() const { return globalBits ? globalBits : 8; }

  /// The width of the given type whose codes were only moved to make `value`,
  /// or else 0.
  int64_t findGivenBits(Value value) const {
    Operation *producer = value.getDefiningOp();
    while (producer && getRole(producer) == QuantRole::Shared &&
           isFloatTensor(producer->getOperand(0).getType()))
      producer = producer->getOperand(0).getDefiningOp();
    auto observer = dyn_cast_or_null<ObserveOp>(producer);
    return observer && observer.getQuantizedType() ? observer.getBits() : 0;
  }

  /// Makes `use` read codes of `spec`.
  void observeUse(OpOperand &use, const QuantSpec &spec) {
    auto observer = use.get().getDefiningOp<ObserveOp>();
    if (observer && QuantSpec::of(observer) == spec)
      return;
    // A type that was given from outside is not second-guessed.
    if (observer && observer.getQuantizedType())
      return;
    use.set(observers.getOrCreate(use.get(), spec));
  }

  /// Observes a weight in the type that the export gave it, unless legalization
  /// has since made it one that this type cannot hold.
  bool adoptWeightType(OpOperand &weight, int64_t axis) {
    auto mark = weight.getOwner()->getAttrOfType<TypeAttr>(kWeightTypeMark);
    HostTensor values = getStoredValues(weight.get());
    if (!mark || !values || !holdsExactly(mark.getValue(), values))
      return false;
    Type type = mark.getValue();
    ObserveOp &observer = adoptedWeights[{weight.get(), type}];
    if (!observer) {
      QuantParams params = QuantParams::of(type);
      if (llvm::count(params.zeroPoints, 0) < params.zeroPoints.size()) {
        params = centreCodes(values, params, axis);
        type = getQuantizedType(params, type.getContext());
      }
      observer = observers.create(
          weight.get(), {params.bits, /*symmetric=*/true, params.axis});
      observer.setQuantizedType(type);
    }
    weight.set(observer);
    return true;
  }

  void annotate(Operation *op) {
    Scheme scheme = getScheme(op);
    for (OpOperand &operand : op->getOpOperands()) {
      if (!isQuantizable(operand))
        continue;
      int64_t axis = cast<QuantRoleInterface>(op).getWeightChannelAxis();
      bool isWeight = getOperandRole(operand) == OperandRole::Weight &&
                      constants.contains(operand.get().getDefiningOp());
      if (isWeight && adoptWeightType(operand, axis))
        continue;
      int64_t bits =
          std::max(getActivationBits(operand), findGivenBits(operand.get()));
      observeUse(operand, isWeight ? QuantSpec::forWeights(scheme, axis)
                                   : QuantSpec::forActivations(bits));
    }
    Operation *last = op;
    while (Operation *user = getFusedUser(last))
      fused.insert(last = user);
    Value result = last->getResult(0);
    if (isFloatTensor(result.getType()))
      observeForAll(result, getDemand(result).resolve(scheme.activationBits));
  }

  /// Narrows ahead of ops that move data for narrow readers alone, so that they
  /// move fewer bytes.
  void narrowOperands(Operation *op) {
    Demand demand = sharedDemands.lookup(op);
    if (demand.takesAny || demand.bits == 0)
      return;
    for (OpOperand &operand : op->getOpOperands())
      if (operand.get().getDefiningOp<ObserveOp>())
        observeUse(operand, QuantSpec::forActivations(demand.bits));
  }

  /// A tied weight that a batch norm will be folded into needs its own scales.
  void separateWeight(WeightedOpInterface op) {
    if (!isa_and_present<BatchNormOp>(getFusedUser(op)))
      return;
    OpOperand &weight = op.getWeightOperand();
    auto observer = weight.get().getDefiningOp<ObserveOp>();
    if (observer && !observer->hasOneUse() && !observer.getQuantizedType())
      weight.set(
          observers.create(observer.getInput(), QuantSpec::of(observer)));
  }

  void observeResult(OpOperand &result) {
    if (!isFloatTensor(result.get().getType()))
      return;
    std::optional<Scheme> scheme = getResultScheme(result);
    if (scheme)
      return observeUse(result,
                        QuantSpec::forActivations(scheme->activationBits));
    if (BlockArgument old = signature.getOldState(result))
      if (ObserveOp observer = getSoleObserver(old))
        return observeUse(result, QuantSpec::of(observer));
    if (globalBits && result.get().getDefiningOp<ParameterOp>())
      observeUse(result, QuantSpec::forActivations(globalBits));
  }

  func::FuncOp function;
  Signature signature;
  ObserverBuilder observers;
  /// 0 if the global scheme is float.
  int64_t globalBits;
  DenseSet<Operation *> constants, preparation, fused;
  DenseMap<std::pair<Value, Type>, ObserveOp> adoptedWeights;
  DenseMap<Operation *, Demand> sharedDemands;
};

struct AnnotatePass : ReportingPass<impl::AnnotatePassBase<AnnotatePass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    if (failed(checkSingleEntry(getOperation())))
      return failure();
    func::FuncOp function = getFunctionToQuantize(getOperation());
    if (!function)
      return Change::Unchanged;
    return changedIf(Annotator(function).run());
  }
};

} // namespace

} // namespace mlir::armedge
