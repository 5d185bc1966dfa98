#include "armedge/Quantization/DeployedCopy.h"
#include "Ranges/Splitting.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/InputNormalization.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Kernels/Elementwise.h"
#include "armedge/Quantization/Weights.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::armedge {

/// On an op of the copy: the position of its original in the trained graph.
static constexpr StringLiteral kOriginalMark = "armedge.original";

static bool differByRounding(float left, float right) {
  return left == right || std::abs(left - right) <= 1e-6F * std::abs(left);
}

/// Gives `axis` the size 1, if the factors along it agree. NaN agrees with all.
static HostTensor collapseAxis(const HostTensor &factors, int64_t axis) {
  Shape shape(factors.getShape());
  int64_t size = std::exchange(shape[axis], 1);
  int64_t inner = countElements(ArrayRef(shape).drop_front(axis));
  HostTensor collapsed = HostTensor::filled(DType::F32, shape, NAN);
  MutableArrayRef<float> all = collapsed.mutableValues<float>();
  for (auto [index, factor] : llvm::enumerate(factors.values<float>())) {
    float &common = all[index / (size * inner) * inner + index % inner];
    if (std::isnan(common))
      common = factor;
    else if (!std::isnan(factor) && !differByRounding(common, factor))
      return factors;
  }
  return collapsed;
}

/// The smallest tensor of factors that takes `before` to `after`. A pruned
/// weight gets those of its channel.
static HostTensor findFactors(const HostTensor &before,
                              const HostTensor &after) {
  HostTensor factors =
      zipElements<float>(before, after, [](float from, float to) {
        return std::isnormal(from) && std::isnormal(to) ? to / from : NAN;
      });
  for (int64_t axis : llvm::reverse(llvm::seq(factors.getRank())))
    factors = collapseAxis(factors, axis);
  return mapElements<float>(
      factors, [](float factor) { return std::isnormal(factor) ? factor : 1; });
}

static HostTensor applyFactors(const HostTensor &values,
                               const HostTensor &factors) {
  return applyArithmetic(Arithmetic::Multiply, values, factors);
}

static HostTensor findOffsets(const HostTensor &before,
                              const HostTensor &after) {
  return zipElements<float>(before, after, [](float from, float to) {
    return differByRounding(from, to) ? 0 : to - from;
  });
}

/// Makes `operand` read `operand * factors + offsets`. Either may be null. An
/// operand that is absent stands for a tensor of `shape` that holds `absent`.
static void correctOperand(MutableOperandRange operand,
                           const HostTensor &factors, const HostTensor &offsets,
                           ArrayRef<int64_t> shape = {}, float absent = 0) {
  Operation *op = operand.getOwner();
  OpBuilder builder(op);
  GraphBuilder graph(builder, op->getLoc());
  std::string name = Layer::of(op->getLoc()).getName().str();
  Value value = operand.empty() ? Value() : operand[0].get();
  auto apply = [&](BinaryKind kind, const HostTensor &tensor, float neutral,
                   StringRef suffix) {
    if (!tensor || llvm::all_of(tensor.values<float>(), [&](float element) {
          return differByRounding(neutral, element);
        }))
      return;
    if (!value)
      value = graph.constant(HostTensor::filled(DType::F32, shape, absent),
                             name + ".absent");
    value = graph.binary(kind, value, graph.constant(tensor, name + suffix));
  };
  apply(BinaryKind::mul, factors, 1, ".factors");
  apply(BinaryKind::add, offsets, 0, ".offsets");
  if (value)
    operand.assign(value);
}

/// Makes `operand`, which comes to `before` now, come to `after`.
static void carryStored(MutableOperandRange operand, const HostTensor &before,
                        const HostTensor &after, bool isRescaled) {
  if (!before) {
    OpBuilder builder(operand.getOwner());
    operand.assign(GraphBuilder(builder, operand.getOwner()->getLoc())
                       .constant(after, "calibrated"));
    return;
  }
  if (before.bytes() == after.bytes())
    return;
  Shape shape = getBroadcastShape(before.getShape(), after.getShape());
  HostTensor factors = isRescaled ? findFactors(before.broadcastTo(shape),
                                                after.broadcastTo(shape))
                                  : HostTensor::scalar(1.0F);
  correctOperand(operand, factors,
                 findOffsets(applyFactors(before, factors), after));
}

/// Divides each weight by the number that `divisors` has for its output.
template <typename Divisors>
static HostTensor divideOutputs(WeightedOpInterface op,
                                const HostTensor &weights, Divisors divisors) {
  HostTensor divided = weights.clone();
  op.forEachKernel(divided.mutableValues<float>(),
                   [&](int64_t output, int64_t, MutableArrayRef<float> taps) {
                     for (float &tap : taps) {
                       tap = float(tap / divisors[output]);
                       tap = std::isfinite(tap) ? tap : 0;
                     }
                   });
  return divided;
}

void setEvaluationMode(ModuleOp module) {
  module.walk([](Operation *op) {
    TypeSwitch<Operation *>(op).Case<BatchNormOp, DropoutOp>(
        [](auto typed) { typed.setTraining(false); });
  });
}

DeployedCopy::DeployedCopy(ModuleOp trained)
    : trained(trained), copy(trained.clone()) {
  setEvaluationMode(*copy);
  Builder builder(trained);
  for (auto [original, op] : llvm::zip_equal(getEntryFunction(trained).front(),
                                             getEntryFunction(*copy).front())) {
    op.setDiscardableAttr(kOriginalMark,
                          builder.getI64IntegerAttr(originals.size()));
    originals.push_back(&original);
  }
}

/// Each operand has the same place in the result, whichever others are absent.
static SmallVector<MutableOperandRange> listOperands(Operation *op) {
  using Ranges = SmallVector<MutableOperandRange>;
  return TypeSwitch<Operation *, Ranges>(op)
      .Case<ConvOp, LinearOp, NormalizeOp, BatchNormOp>([&](auto typed) {
        return Ranges{typed.getInputMutable(), typed.getWeightMutable(),
                      typed.getBiasMutable()};
      })
      .Default([&](Operation *) {
        return Ranges(op->getOpOperands().begin(), op->getOpOperands().end());
      });
}

SmallVector<DeployedCopy::Operand, 3>
DeployedCopy::readOperands(Operation *op) {
  SmallVector<Operand, 3> operands;
  for (const MutableOperandRange &range : listOperands(op)) {
    Operand &operand = operands.emplace_back();
    if (range.empty())
      continue;
    Value source = operand.value = range[0].get();
    operand.counterpart = findCounterpart(source);
    if (auto observer = source.getDefiningOp<ObserveOp>())
      source = observer.getInput();
    if (isFloatTensor(source.getType()))
      operand.stored = getStoredValues(source);
  }
  return operands;
}

/// A new op may have the address of one that is gone, or a copy of its marks.
DeployedCopy::Twin *DeployedCopy::findTwin(Operation *op) {
  auto found = twins.find(op);
  if (found == twins.end())
    return nullptr;
  auto number = op->getAttrOfType<IntegerAttr>(kOriginalMark);
  Operation *original = found->second.trained;
  bool isSame = number && originals[number.getInt()] == original &&
                op->getName() == original->getName();
  return isSame ? &found->second : nullptr;
}

LogicalResult
DeployedCopy::foldNorms(function_ref<LogicalResult(ModuleOp)> fold) {
  Block &body = getEntryFunction(*copy).front();
  for (Operation &op : body)
    if (auto number = op.getAttrOfType<IntegerAttr>(kOriginalMark))
      twins[&op].trained = originals[number.getInt()];

  struct Norm {
    Operation *trained;
    /// The op ahead of this norm, and of any others in a row.
    Operation *producer;
    ChannelAffine affine;
  };
  std::vector<Norm> norms;
  for (BatchNormOp norm : body.getOps<BatchNormOp>()) {
    Value input = norm.getInput();
    while (auto before = input.getDefiningOp<BatchNormOp>())
      input = before.getInput();
    std::optional<ChannelAffine> affine = getChannelAffine(norm);
    if (Twin *twin = findTwin(norm); twin && affine)
      norms.push_back({twin->trained, input.getDefiningOp(), *affine});
  }
  if (failed(fold(*copy)))
    return failure();

  DenseSet<Operation *> remaining;
  for (Operation &op : body)
    if (Twin *twin = findTwin(&op))
      remaining.insert(twin->trained);
  for (const Norm &norm : norms) {
    auto found = twins.find(norm.producer);
    if (remaining.contains(norm.trained) || found == twins.end())
      continue;
    Twin &twin = found->second;
    twin.norm = cast<BatchNormOp>(norm.trained);
    twin.norm->setDiscardableAttr(kWillFoldMark,
                                  UnitAttr::get(trained.getContext()));
    twin.gains.resize(norm.affine.factors.size(), 1);
    for (auto [gain, factor] : llvm::zip(twin.gains, norm.affine.factors))
      gain *= factor;
  }
  for (Operation &op : body)
    if (Twin *twin = findTwin(&op))
      twin->operands = readOperands(&op);
  return success();
}

Value DeployedCopy::findCounterpart(Value value) {
  if (auto argument = dyn_cast<BlockArgument>(value))
    return getEntryFunction(trained).getArgument(argument.getArgNumber());
  Twin *twin = findTwin(value.getDefiningOp());
  if (!twin)
    return nullptr;
  Operation *op = twin->norm ? twin->norm : twin->trained;
  return op->getResult(cast<OpResult>(value).getResultNumber());
}

/// Builds `value` in the trained graph. Null if that cannot be done.
Value DeployedCopy::carryValue(Value value, OpBuilder &builder) {
  if (Value counterpart = findCounterpart(value))
    return counterpart;
  if (Value carried = carriedValues.lookup(value))
    return carried;
  // Other ops state the sizes of their results, the batch among them.
  Operation *op = value.getDefiningOp();
  if (!isa<ParameterOp, LiteralOp, UnaryOp, BinaryOp, ClampOp, PointwiseOp>(op))
    return nullptr;

  SmallVector<Value> operands;
  Twin *former = replaced.lookup(op->getLoc());
  for (Value operand : op->getOperands()) {
    if (!operands.emplace_back(carryValue(operand, builder)))
      return nullptr;
    // The op that this one replaces may have read it through a dropout.
    if (former && operands.back() == former->operands[0].counterpart)
      operands.back() = former->trained->getOperand(0);
  }
  Operation *carried = builder.clone(*op);
  carried->setOperands(operands);
  carried->removeDiscardableAttr(kOriginalMark);
  if (auto inferring = dyn_cast<InferShapeInterface>(carried))
    if (failed(updateResultShape(inferring)))
      return nullptr;
  return carriedValues[value] = carried->getResult(0);
}

/// Makes `use` read `value` of the copy in place of `counterpart`, and through
/// the dropouts that stood between those two.
LogicalResult DeployedCopy::carryOperand(OpOperand &use, Value counterpart,
                                         Value value) {
  SmallVector<DropoutOp> dropouts;
  for (Value old = use.get(); counterpart && old != counterpart;) {
    Operation *bypassed = old.getDefiningOp();
    if (!bypassed || bypassed->getNumOperands() == 0)
      break;
    if (auto dropout = dyn_cast<DropoutOp>(bypassed))
      dropouts.push_back(dropout);
    old = bypassed->getOperand(0);
  }
  OpBuilder builder(use.getOwner());
  Value carried = carryValue(value, builder);
  if (!carried)
    return failure();
  for (DropoutOp dropout : llvm::reverse(dropouts)) {
    Operation *again = builder.clone(*dropout);
    again->setOperand(0, carried);
    again->getResult(0).setType(carried.getType());
    carried = again->getResult(0);
  }
  use.set(carried);
  return success();
}

void DeployedCopy::carryWeightedOp(WeightedOpInterface op, Twin &twin,
                                   bool isRescaled) {
  SmallVector<Operand, 3> now = readOperands(op);
  HostTensor oldWeights = twin.operands[1].stored, weights = now[1].stored;
  HostTensor oldBias = twin.operands[2].stored, bias = now[2].stored;
  SmallVector<MutableOperandRange> operands = listOperands(twin.trained);
  if (twin.norm) {
    // The factors of the outputs go to the norm, which would take them out of
    // the weights again as soon as it follows the batches.
    HostTensor factors = HostTensor::filled(DType::F32, bias.getShape(), 1);
    if (isRescaled)
      factors = findFactors(oldBias, bias).broadcastTo(bias.getShape());
    correctOperand(twin.norm.getWeightMutable(), factors, {}, bias.getShape(),
                   /*absent=*/1);
    correctOperand(twin.norm.getBiasMutable(), factors,
                   findOffsets(applyFactors(oldBias, factors), bias),
                   bias.getShape());
    weights = divideOutputs(op, divideOutputs(op, weights, twin.gains),
                            factors.values<float>());
    oldWeights = divideOutputs(op, oldWeights, twin.gains);
  } else if (bias) {
    carryStored(operands[2], oldBias, bias, isRescaled);
  }

  // Several ops may read one observer.
  auto observer = operands[1][0].get().getDefiningOp<ObserveOp>();
  if (weights && (!observer || carriedObservers.insert(observer).second))
    carryStored(observer ? observer.getInputMutable() : operands[1], oldWeights,
                weights, isRescaled);
}

/// What has lost its readers would still keep the op before it from fusing.
static void eraseUnreadOps(func::FuncOp function) {
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(function.front()))) {
    if (isa<BatchNormOp, DropoutOp, UnaryOp, PointwiseOp>(op) &&
        llvm::all_of(op.getUsers(), llvm::IsaPred<SymSizeOp>))
      op.getResult(0).replaceAllUsesWith(op.getOperand(0));
    if (isOpTriviallyDead(&op) ||
        (isa<BatchNormOp, DropoutOp>(op) && op.use_empty()))
      op.erase();
  }
}

LogicalResult DeployedCopy::carryRewrites() {
  Block &body = getEntryFunction(*copy).front();
  DenseSet<Twin *> remaining;
  for (Operation &op : body)
    remaining.insert(findTwin(&op));
  for (Twin &twin : llvm::make_second_range(twins))
    if (!remaining.contains(&twin) && twin.operands.size() == 1)
      replaced[twin.trained->getLoc()] = &twin;

  for (Operation &op : body) {
    Twin *twin = findTwin(&op);
    if (!twin)
      continue;
    auto weighted = dyn_cast<WeightedOpInterface>(op);
    if (weighted)
      carryWeightedOp(weighted, *twin, /*isRescaled=*/true);
    for (auto [index, before, after] :
         llvm::enumerate(twin->operands, readOperands(&op))) {
      bool isSame = after.value == before.value &&
                    after.counterpart == before.counterpart;
      if (after.stored ? weighted && index > 0 : isSame)
        continue;
      MutableOperandRange operand = listOperands(twin->trained)[index];
      if (after.stored)
        carryStored(operand, before.stored, after.stored, /*isRescaled=*/true);
      else if (!after.value || !before.value ||
               failed(
                   carryOperand(operand[0], before.counterpart, after.value)))
        return emitError(op.getLoc())
               << "training cannot follow how calibration rewrites "
               << Layer::of(op.getLoc()).describe()
               << "; leave calibration out of prepare_qat";
    }
  }
  func::FuncOp function = getEntryFunction(trained);
  for (auto [index, input] : llvm::enumerate(function.getArguments())) {
    auto absorbed = InputNormalization::of(getEntryFunction(*copy), index);
    if (!absorbed)
      continue;
    // The rows of a dynamic batch are all normalized alike.
    if (ShapedType::isDynamic(getShape(input)[absorbed->axis])) {
      absorbed->means.resize(1);
      absorbed->gains.resize(1);
    }
    absorbed->markOn(function, index);
  }
  eraseUnreadOps(function);
  return success();
}

/// Calibration may have split a group. An observer that the copy has lost stays
/// with its root.
void DeployedCopy::carryGroups() {
  llvm::StringMap<StringRef> roots;
  for (ObserveOp observer : getEntryFunction(*copy).getOps<ObserveOp>())
    roots[observer.getName()] =
        observer.getShares().value_or(observer.getName());
  llvm::MapVector<StringRef, ObserverGroup> groups;
  for (ObserveOp observer : getEntryFunction(trained).getOps<ObserveOp>()) {
    StringRef root = observer.getShares().value_or(observer.getName());
    root = roots.contains(root) ? roots.at(root) : root;
    groups[roots.try_emplace(observer.getName(), root).first->second].push_back(
        observer);
  }
  for (const ObserverGroup &group : llvm::make_second_range(groups))
    nameRoot(group);
}

llvm::StringMap<Type> DeployedCopy::carryCalibration() {
  func::FuncOp function = getEntryFunction(*copy);
  for (WeightedOpInterface op : function.getOps<WeightedOpInterface>())
    if (Twin *twin = findTwin(op))
      carryWeightedOp(op, *twin, /*isRescaled=*/false);
  carryGroups();
  llvm::StringMap<Type> types;
  for (ObserveOp observer : function.getOps<ObserveOp>())
    if (std::optional<Type> type = observer.getQuantizedType())
      types[observer.getName()] = *type;
  return types;
}

} // namespace mlir::armedge
