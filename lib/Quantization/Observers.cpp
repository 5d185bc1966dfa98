#include "armedge/Quantization/Observers.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/DeployedCopy.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include <cmath>

namespace mlir::armedge {

QuantSpec QuantSpec::of(ObserveOp observer) {
  return {observer.getBits(), observer.getSymmetric(), observer.getAxis()};
}

QuantSpec QuantSpec::forWeights(const Scheme &scheme, int64_t channelAxis) {
  return {scheme.weightBits, /*symmetric=*/true,
          scheme.perChannel ? std::optional(channelAxis) : std::nullopt};
}

std::string QuantSpec::str() const {
  return "int" + std::to_string(bits) + (axis ? " per channel" : "");
}

ObserverBuilder::ObserverBuilder(func::FuncOp function) : function(function) {
  for (ObserveOp observer : function.getOps<ObserveOp>())
    names.insert(observer.getName());
}

std::string ObserverBuilder::chooseName(Value value) {
  std::string base;
  if (auto argument = dyn_cast<BlockArgument>(value))
    base = getInputName(function, argument.getArgNumber());
  else if (auto parameter = value.getDefiningOp<ParameterOp>())
    base = parameter.getName();
  else if (auto observer = value.getDefiningOp<ObserveOp>())
    base = observer.getName();
  else
    base = Layer::of(value.getLoc()).node;
  if (base.empty())
    base = value.getDefiningOp()
               ? value.getDefiningOp()->getName().stripDialect()
               : "input";
  std::string name = base;
  while (!names.insert(name).second)
    name = base + "." + std::to_string(++lastSuffix[base]);
  return name;
}

ObserveOp ObserverBuilder::create(Value value, const QuantSpec &spec) {
  OpBuilder builder(function.getContext());
  builder.setInsertionPointAfterValue(value);
  createdAny = true;
  return ObserveOp::create(
      builder, value.getLoc(), value.getType(),
      builder.getStringAttr(chooseName(value)), value,
      builder.getI64IntegerAttr(spec.bits),
      spec.symmetric ? builder.getUnitAttr() : UnitAttr(),
      spec.axis ? builder.getI64IntegerAttr(*spec.axis) : IntegerAttr(),
      /*shares=*/StringAttr(), /*quantized_type=*/TypeAttr());
}

ObserveOp ObserverBuilder::getOrCreate(Value value, const QuantSpec &spec) {
  // Only those right after the value are sure to precede any user.
  Operation *producer = value.getDefiningOp();
  Operation *next =
      producer ? producer->getNextNode() : &value.getParentBlock()->front();
  for (; auto observer = dyn_cast<ObserveOp>(next); next = next->getNextNode())
    if (observer.getInput() == value && QuantSpec::of(observer) == spec)
      return observer;
  return create(value, spec);
}

/// The only op that reads the elements of `value`, and reads them once.
static Operation *getSoleReader(Value value) {
  Operation *reader = nullptr;
  for (Operation *user : value.getUsers()) {
    if (isa<SymSizeOp, AssertOp>(user))
      continue;
    if (reader)
      return nullptr;
    reader = user;
  }
  return reader;
}

ObserveOp getSoleObserver(Value value) {
  return dyn_cast_or_null<ObserveOp>(getSoleReader(value));
}

/// Whether `norm` scales the very channels along which the weight of `op` runs.
static bool foldsInto(BatchNormOp norm, Operation *op) {
  bool isTrained = norm.getTraining() || norm->hasAttr(kWillFoldMark);
  for (Value operand :
       llvm::concat<Value>(norm->getOperands(), op->getOperands())) {
    if (auto observer = operand.getDefiningOp<ObserveOp>())
      operand = observer.getInput();
    auto parameter = operand.getDefiningOp<ParameterOp>();
    isTrained |= parameter && parameter.getTrainable();
  }
  auto weighted = dyn_cast<WeightedOpInterface>(op);
  return isTrained && norm.getInput().getDefiningOp() == op && weighted &&
         weighted.getChannelAxis() == 1;
}

Operation *getFusedUser(Operation *op) {
  if (getEffectiveRole(op) != QuantRole::Observed)
    return nullptr;
  Operation *user = getSoleReader(op->getResult(0));
  if (!user || getEffectiveRole(user) == QuantRole::None)
    return nullptr;
  if (auto norm = dyn_cast<BatchNormOp>(user))
    return foldsInto(norm, op) ? user : nullptr;
  if (!isa<ClampOp>(user) || !isFloatTensor(op->getResult(0).getType()))
    return nullptr;
  // A batch norm takes the place of the op that it will be folded into.
  Operation *before =
      isa<BatchNormOp>(op) ? op->getOperand(0).getDefiningOp() : nullptr;
  bool fuses = cast<QuantRoleInterface>(op).fusesClamp() ||
               (before && getFusedUser(before) == op);
  return fuses ? user : nullptr;
}

ObserveOp getResultObserver(Operation *op) {
  while (Operation *user = getFusedUser(op))
    op = user;
  return getSoleObserver(op->getResult(0));
}

bool isAnnotated(Operation *op) {
  if (getEffectiveRole(op) == QuantRole::None ||
      (isFloatTensor(op->getResult(0).getType()) && !getResultObserver(op)))
    return false;
  return llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
    Operation *producer = operand.get().getDefiningOp();
    if (!isQuantizable(operand) || isa_and_present<ObserveOp>(producer))
      return true;
    return producer && getFusedUser(producer) == op && isAnnotated(producer);
  });
}

bool observesWeight(ObserveOp observer) {
  return isStored(observer.getInput()) && !observer->use_empty() &&
         llvm::all_of(observer->getUses(), [](OpOperand &use) {
           return getOperandRole(use) == OperandRole::Weight;
         });
}

FailureOr<std::vector<ObserverGroup>> getObserverGroups(func::FuncOp function) {
  std::vector<ObserverGroup> groups;
  llvm::StringMap<size_t> groupOfName;
  for (ObserveOp observer : function.getOps<ObserveOp>()) {
    size_t position = groups.size();
    if (std::optional<StringRef> root = observer.getShares()) {
      auto found = groupOfName.find(*root);
      if (found == groupOfName.end())
        return observer.emitOpError("expected an earlier observer named '")
               << *root << "'";
      position = found->second;
      if (observer.getAxis() || groups[position].front().getAxis())
        return observer.emitOpError("cannot share a scale per channel");
    } else {
      groups.emplace_back();
    }
    groups[position].push_back(observer);
    groupOfName[observer.getName()] = position;
  }
  return groups;
}

void markNeedsInt16(ArrayRef<ObserveOp> observers, const Twine &reason) {
  for (ObserveOp observer : observers)
    if (observer.getBits() < 16)
      observer->setDiscardableAttr(
          kNeedsInt16Mark, StringAttr::get(observer.getContext(), reason));
}

Type findRecordedType(ArrayRef<ObserveOp> group) {
  for (ObserveOp observer : group)
    if (std::optional<Type> type = observer.getQuantizedType())
      return *type;
  return {};
}

Range getReach(const QuantParams &params) {
  return {params.dequantize(params.minCode), params.dequantize(params.maxCode)};
}

/// Scales are floats on the device's side, and must be invertible as such.
static double roundScale(double scale) {
  return float(std::clamp(scale, 1e-30, 1e30));
}

QuantParams getSymmetricParams(const QuantSpec &spec, ArrayRef<double> scales) {
  int64_t highest = llvm::maxIntN(spec.bits);
  // The NPU saturates an activation at its storage's limits, and no sooner.
  return {.scales = llvm::map_to_vector<1>(scales, roundScale),
          .zeroPoints = SmallVector<int64_t, 1>(scales.size(), 0),
          .axis = spec.axis,
          .bits = std::max<int64_t>(llvm::PowerOf2Ceil(spec.bits), 4),
          .isSigned = true,
          .minCode = spec.bits > 8 ? -highest - 1 : -highest,
          .maxCode = highest};
}

QuantParams getParamsForRange(const QuantSpec &spec, Range range) {
  range = range.unite({});
  if (range == Range())
    range = {-1, 1};
  int64_t lowest = llvm::minIntN(spec.bits), highest = llvm::maxIntN(spec.bits);
  if (spec.symmetric)
    return getSymmetricParams(spec, range.getMagnitude() / double(highest));
  QuantParams params = getSymmetricParams(
      {spec.bits}, range.getSpan() / double(highest - lowest));
  params.minCode = lowest;
  params.zeroPoints = {int64_t(
      std::clamp<double>(lowest - std::nearbyint(range.low / params.getScale()),
                         lowest, highest))};
  return params;
}

} // namespace mlir::armedge
