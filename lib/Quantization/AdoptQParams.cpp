#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Observers.h"
#include "armedge/Quantization/Passes.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_ADOPTQPARAMSPASS
#include "armedge/Quantization/Passes.h.inc"

namespace {

/// The same real numbers in signed codes, which is all that the NPU computes
/// on.
Type toSigned(Type type) {
  QuantParams params = QuantParams::of(type);
  if (params.isSigned)
    return getElementTypeOrSelf(type);
  int64_t shift = -llvm::minIntN(params.bits);
  for (int64_t &zeroPoint : params.zeroPoints)
    zeroPoint -= shift;
  params.minCode -= shift;
  params.maxCode -= shift;
  params.isSigned = true;
  return getQuantizedType(params, type.getContext());
}

/// An activation's type with all the codes of its storage, at which alone the
/// NPU saturates. A type that lacks only the lowest is as good, and is kept.
/// In 16 bits the NPU has no zero point, which costs up to a bit.
Type withAllCodes(Type type) {
  QuantParams params = QuantParams::of(type);
  if (params.bits == 16 && params.getZeroPoint() != 0)
    return getTypeForRange(QuantSpec::forActivations(16), getReach(type),
                           type.getContext());
  int64_t lowest = llvm::minIntN(params.bits);
  int64_t highest = llvm::maxIntN(params.bits);
  if (params.minCode <= lowest + 1 && params.maxCode == highest)
    return type;
  params.minCode = lowest;
  params.maxCode = highest;
  return getQuantizedType(params, type.getContext());
}

/// Whether rounding to `fine` first changes what `type` gives by a code at
/// most.
bool refines(Type fine, Type type) {
  double step = QuantParams::of(type).getScale();
  return QuantParams::of(fine).getScale() <= step &&
         getReach(fine).low <= getReach(type).low + step &&
         getReach(fine).high >= getReach(type).high - step;
}

class Adopter {
public:
  explicit Adopter(func::FuncOp function)
      : function(function), observers(function) {}

  void run(bool hasSamples) {
    for (auto quantize : llvm::to_vector(function.getOps<QuantizeOp>()))
      adopt(quantize);
    for (auto dequantize : llvm::to_vector(function.getOps<DequantizeOp>()))
      adopt(dequantize);
    eraseDeadOps(function);
    SmallVector<Operation *> floatOps = findFloatOps();
    if (floatOps.empty() ||
        (hasSamples && function->hasAttr(kPartlyQuantizedMark))) {
      function->removeAttr(kPartlyQuantizedMark);
      if (!floatOps.empty())
        spellOutSaturation();
    } else {
      for (Operation *op : floatOps)
        op->setAttr(kKeepFloatMark, UnitAttr::get(op->getContext()));
    }
    giveResultsOneType();
    giveInputsOneType();
    uncoverPadding();
  }

private:
  /// Returns null for a type that no activation can have.
  ObserveOp observe(Value value, Type type) {
    QuantParams params = QuantParams::of(type);
    if (params.axis || (params.bits != 8 && params.bits != 16))
      return nullptr;
    type = withAllCodes(toSigned(type));
    ObserveOp &observer = observed[{value, type}];
    if (!observer) {
      observer =
          observers.create(value, QuantSpec::forActivations(params.bits));
      observer.setQuantizedType(type);
    }
    return observer;
  }

  /// What `observer` gives, cut to the limits of `type`.
  ObserveOp saturate(ObserveOp observer, Type type) {
    if (observer.getQuantizedType() == toSigned(type))
      return observer;
    OpBuilder builder(observer->getNextNode());
    Range reach = getReach(type);
    return observe(GraphBuilder(builder, observer.getLoc())
                       .clamp(observer, reach.low, reach.high),
                   type);
  }

  void adopt(QuantizeOp quantize) {
    ObserveOp observer = observe(quantize.getInput(), quantize.getType());
    if (!observer)
      return;
    observer = saturate(observer, quantize.getType());
    quantize.getInputMutable().set(observer);
    for (Operation *user : llvm::to_vector(quantize->getUsers())) {
      if (auto dequantize = dyn_cast<DequantizeOp>(user)) {
        dequantize.replaceAllUsesWith(observer.getResult());
        dequantize.erase();
      }
    }
  }

  void adopt(DequantizeOp dequantize) {
    Value codes = dequantize.getInput(), reals = dequantize;
    auto uses = llvm::to_vector(llvm::make_pointer_range(reals.getUses()));
    if (isStored(codes)) {
      OpBuilder builder(dequantize);
      reals = GraphBuilder(builder, codes.getLoc())
                  .constant(getStoredValues(codes),
                            codes.getDefiningOp<ParameterOp>().getName());
    }
    for (OpOperand *use : uses) {
      OperandRole role = getOperandRole(*use);
      use->set(reals);
      // A mark, unlike an observer, lets legalization see a stored weight.
      if (role == OperandRole::Weight && isStored(reals))
        use->getOwner()->setAttr(kWeightTypeMark,
                                 TypeAttr::get(toSigned(codes.getType())));
      else if (role != OperandRole::Coefficient)
        if (ObserveOp observer = observe(reals, codes.getType()))
          use->set(observer);
    }
  }

  /// The observers of `value`, if there are several and nothing else reads it.
  static SmallVector<ObserveOp> getSiblings(Value value) {
    if (value.hasOneUse() ||
        !llvm::all_of(value.getUsers(), llvm::IsaPred<ObserveOp>))
      return {};
    return llvm::to_vector_of<ObserveOp>(
        llvm::map_range(value.getUsers(), llvm::CastTo<ObserveOp>));
  }

  /// The observer that refines them all, if any.
  static ObserveOp findFinest(ArrayRef<ObserveOp> siblings) {
    for (ObserveOp sibling : siblings)
      if (llvm::all_of(siblings, [&](ObserveOp other) {
            return refines(*sibling.getQuantizedType(),
                           *other.getQuantizedType());
          }))
        return sibling;
    return nullptr;
  }

  /// An input comes in one type, so int16 serves those that differ too much.
  void giveInputsOneType() {
    for (Value input : Signature(function).getInputs()) {
      SmallVector<ObserveOp> siblings = getSiblings(input);
      if (siblings.empty() || findFinest(siblings))
        continue;
      Range reach;
      for (ObserveOp sibling : siblings)
        reach = reach.unite(getReach(*sibling.getQuantizedType()));
      QuantSpec spec = QuantSpec::forActivations(16);
      ObserveOp wide = observers.create(input, spec);
      wide.setQuantizedType(getTypeForRange(spec, reach, input.getContext()));
      input.replaceAllUsesExcept(wide, wide);
    }
  }

  /// An op rounds its result to one type, so it is repeated for each other.
  void giveResultsOneType() {
    DenseMap<Operation *, Type> readsAs;
    auto ops = llvm::to_vector(llvm::make_pointer_range(function.getOps()));
    for (Operation *op : llvm::reverse(ops)) {
      if (auto observer = dyn_cast<ObserveOp>(op))
        readsAs[op] = *observer.getQuantizedType();
      if (!isFloatComputation(op) || op->hasAttr(kKeepFloatMark) ||
          op->getNumResults() != 1 ||
          !isFloatTensor(op->getResult(0).getType()))
        continue;
      if (ObserveOp finest = findFinest(getSiblings(op->getResult(0)))) {
        finest->moveAfter(op);
        op->getResult(0).replaceAllUsesExcept(finest, finest);
      }
      DenseMap<Type, Operation *> producers;
      for (OpOperand *use :
           llvm::to_vector(llvm::make_pointer_range(op->getUses()))) {
        Type type = readsAs.lookup(use->getOwner());
        if (!type)
          continue;
        Operation *&producer = producers[type];
        if (!producer)
          producer = producers.size() == 1 ? op : OpBuilder(op).clone(*op);
        use->set(producer->getResult(0));
        if (isSharing(op))
          readsAs[producer] = type;
      }
    }
  }

  static bool isSharing(Operation *op) {
    auto roles = dyn_cast<QuantRoleInterface>(op);
    return roles && roles.getQuantRole() == QuantRole::Shared;
  }

  /// Whether the export had no place to quantize between the two ops.
  static bool areJoined(Operation *producer, Operation *user) {
    return isSharing(producer) || isSharing(user) ||
           producer->getLoc() == user->getLoc();
  }

  /// A quantizer drops a ReLU that a type's limits imply, and calibration would
  /// see the values without it.
  void spellOutSaturation() {
    for (ObserveOp observer : llvm::to_vector(function.getOps<ObserveOp>())) {
      Operation *producer = observer.getInput().getDefiningOp();
      auto roles = dyn_cast_or_null<QuantRoleInterface>(producer);
      if (!roles || !roles.fusesClamp() || !producer->hasOneUse())
        continue;
      OpBuilder builder(observer);
      Range reach = getReach(*observer.getQuantizedType());
      observer.getInputMutable().set(
          GraphBuilder(builder, producer->getLoc())
              .clamp(observer.getInput(), reach.low, reach.high));
    }
  }

  /// What the export did not quantize.
  SmallVector<Operation *> findFloatOps() {
    SmallVector<Operation *> floatOps;
    DenseSet<Operation *> fed, drained;
    for (Operation &op : function.getOps()) {
      auto isFed = [&](OpOperand &operand) {
        Operation *producer = operand.get().getDefiningOp();
        if (!isQuantizable(operand) || isa_and_present<ObserveOp>(producer))
          return true;
        if (isStored(operand.get()))
          return getOperandRole(operand) != OperandRole::Weight ||
                 op.hasAttr(kWeightTypeMark);
        return fed.contains(producer) && areJoined(producer, &op);
      };
      if (llvm::all_of(op.getOpOperands(), isFed))
        fed.insert(&op);
    }
    for (Operation &op : llvm::reverse(function.front())) {
      auto isDrained = [&](OpOperand &use) {
        Operation *user = use.getOwner();
        return !isFloatTensor(use.get().getType()) || isa<ObserveOp>(user) ||
               (drained.contains(user) && areJoined(&op, user));
      };
      if (!isFloatComputation(&op))
        continue;
      if (llvm::all_of(op.getUses(), isDrained))
        drained.insert(&op);
      if (!fed.contains(&op) || !(drained.contains(&op) || isSharing(&op)))
        floatOps.push_back(&op);
    }
    return floatOps;
  }

  /// Padding keeps its type, and can only be folded with no observer after it.
  void uncoverPadding() {
    for (PadOp pad : function.getOps<PadOp>()) {
      auto before = pad.getInput().getDefiningOp<ObserveOp>();
      ObserveOp after = getSoleObserver(pad);
      if (before && after &&
          before.getQuantizedType() == after.getQuantizedType())
        after.replaceAllUsesWith(pad.getResult());
    }
  }

  func::FuncOp function;
  ObserverBuilder observers;
  DenseMap<std::pair<Value, Type>, ObserveOp> observed;
};

struct AdoptQParamsPass
    : ReportingPass<impl::AdoptQParamsPassBase<AdoptQParamsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    func::FuncOp function = getFunctionToQuantize(getOperation());
    if (!function || function.getOps<DequantizeOp>().empty() ||
        !function.getOps<ObserveOp>().empty())
      return Change::Unchanged;
    Adopter(function).run(hasSamples);
    return Change::Changed;
  }
};

} // namespace

} // namespace mlir::armedge
