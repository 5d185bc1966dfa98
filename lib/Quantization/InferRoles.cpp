#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Observers.h"
#include "armedge/Quantization/Passes.h"
#include "armedge/Quantization/Roles.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_INFERROLESPASS
#include "armedge/Quantization/Passes.h.inc"

static StringRef getRootName(ObserveOp observer) {
  return observer.getShares().value_or(observer.getName());
}

bool staysInGroup(OpOperand &use) {
  Operation *user = use.getOwner();
  if (getEffectiveRole(user) != QuantRole::Shared)
    return isa<SymSizeOp, AssertOp>(user);
  auto resize = dyn_cast<ResizeOp>(user);
  if (resize && resize.getMode() == ResizeMode::linear)
    return false;
  ObserveOp next = getSoleObserver(user->getResult(0));
  return next &&
         getRootName(next) == getRootName(use.get().getDefiningOp<ObserveOp>());
}

bool isExit(ObserveOp observer) {
  return !llvm::all_of(observer->getUses(), staysInGroup);
}

bool isJoin(Operation *op) {
  return getEffectiveRole(op) == QuantRole::Shared &&
         isFloatTensor(op->getResult(0).getType()) &&
         llvm::count_if(op->getOpOperands(), isQuantizable) > 1;
}

bool isReturned(ObserveOp observer) {
  return llvm::any_of(observer->getUsers(), llvm::IsaPred<func::ReturnOp>);
}

bool observesStored(ObserveOp observer) {
  return isStored(observer.getInput());
}

ObserveOp findCompared(OpOperand &use) {
  auto binary = dyn_cast<BinaryOp>(use.getOwner());
  if (!binary || !binary.isComparison() ||
      !observesStored(use.get().getDefiningOp<ObserveOp>()))
    return nullptr;
  return binary->getOperand(1 - use.getOperandNumber())
      .getDefiningOp<ObserveOp>();
}

ObserveOp findCompared(ObserveOp threshold) {
  return threshold->hasOneUse() ? findCompared(*threshold->use_begin())
                                : nullptr;
}

MaskBounds getMaskBounds(ObserveOp observer) {
  auto mark = observer->getAttrOfType<DenseF64ArrayAttr>(kMasksMark);
  return mark && mark.size() == 2 ? MaskBounds{mark[0], mark[1]} : MaskBounds();
}

double getMaskedRowPeak(ObserveOp observer) {
  // One code would then be a factor of e at 8 bits, and of 1.13 at 16.
  return std::max(getMaskBounds(observer).low,
                  observer.getBits() > 8 ? -4096.0 : -256.0);
}

bool markRoles(func::FuncOp function, function_ref<bool(Value)> isMaskTerm) {
  MaskAnalysis masks(function, isMaskTerm);
  Builder builder(function);
  bool changed = false;
  for (ObserveOp observer : function.getOps<ObserveOp>()) {
    NamedAttrList marks(observer->getDiscardableAttrDictionary());
    for (StringRef name : {kMasksMark, kThresholdMark, kSoftmaxAxesMark})
      marks.erase(name);
    if (MaskBounds bounds = masks.lookup(observer); !bounds.isEmpty())
      marks.set(kMasksMark,
                builder.getDenseF64ArrayAttr({bounds.low, bounds.high}));
    if (ObserveOp compared = findCompared(observer))
      marks.set(kThresholdMark, compared.getNameAttr());
    SmallVector<int64_t> axes;
    for (Operation *user : observer->getUsers())
      if (auto softmax = dyn_cast<SoftmaxOp>(user))
        axes.push_back(softmax.getAxis());
    llvm::sort(axes);
    if (!axes.empty())
      marks.set(kSoftmaxAxesMark, builder.getDenseI64ArrayAttr(axes));

    DictionaryAttr all = marks.getDictionary(function.getContext());
    changed |= all != observer->getDiscardableAttrDictionary();
    observer->setDiscardableAttrs(all);
  }
  return changed;
}

namespace {
struct InferRolesPass
    : ReportingPass<impl::InferRolesPassBase<InferRolesPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    func::FuncOp function = getFunctionToQuantize(getOperation());
    return changedIf(function && markRoles(function));
  }
};
} // namespace

} // namespace mlir::armedge
