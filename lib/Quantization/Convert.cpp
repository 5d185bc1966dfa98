#include "Ranges/Thresholds.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/BiasCorrection.h"
#include "armedge/Quantization/Passes.h"
#include "armedge/Quantization/Weights.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_CONVERTPASS
#include "armedge/Quantization/Passes.h.inc"

namespace {

class Converter {
public:
  explicit Converter(func::FuncOp function)
      : function(function), builder(function.getContext()) {}

  LogicalResult run() {
    if (failed(collectTypes()))
      return failure();
    // Scales that came with the model met neither calibration nor training.
    for (ObserveOp observer : function.getOps<ObserveOp>())
      if (ObserveOp compared = findCompared(observer))
        settleFarThreshold(observer, observedTypes[compared], {});
    // Decided first, since the observers that tell go as the walk passes them.
    for (Operation &op : function.getOps()) {
      for (OpOperand &operand : op.getOpOperands())
        if (isQuantizedTensor(operand.get().getType()))
          usesOfCodes.insert(&operand);
      if (!isAnnotated(&op))
        continue;
      ObserveOp observer = getResultObserver(&op);
      resultTypes[&op] = observer ? observedTypes[observer] : Type();
    }
    for (Operation &op : llvm::make_early_inc_range(function.getOps())) {
      builder.setInsertionPoint(&op);
      if (auto observer = dyn_cast<ObserveOp>(op)) {
        observer.replaceAllUsesWith(
            convertTo(op.getOperand(0), observedTypes[observer]));
        observer.erase();
      } else if (auto quantize = dyn_cast<QuantizeOp>(op);
                 quantize && isQuantizedTensor(op.getOperand(0).getType())) {
        quantize.replaceAllUsesWith(convertTo(
            op.getOperand(0), getElementTypeOrSelf(quantize.getType())));
        quantize.erase();
      } else {
        convert(&op);
      }
    }
    return success();
  }

private:
  LogicalResult collectTypes() {
    FailureOr<std::vector<ObserverGroup>> groups = getObserverGroups(function);
    if (failed(groups))
      return failure();
    for (ObserverGroup &group : *groups) {
      Type type = findRecordedType(group);
      if (!type)
        return emitError(group.front().getLoc(), "the range of '")
               << group.front().getName()
               << "' is not known; calibrate or train the model first";
      for (ObserveOp observer : group)
        observedTypes[observer] = observer.getQuantizedType().value_or(type);
    }
    for (ObserveOp observer : function.getOps<ObserveOp>())
      if (observesWeight(observer))
        observedTypes[observer] = makeRoomForBias(
            observer, observedTypes[observer],
            [&](ObserveOp other) { return observedTypes.lookup(other); });
    return success();
  }

  /// `value` in another element type, made once at the builder's position.
  Value convertTo(Value value, Type elementType) {
    if (getElementTypeOrSelf(value) == elementType)
      return value;
    if (auto dequantize = value.getDefiningOp<DequantizeOp>())
      return convertTo(dequantize.getInput(), elementType);
    Value &converted = conversions[{value, elementType}];
    if (converted)
      return converted;
    GraphBuilder graph(builder, value.getLoc());
    auto parameter = value.getDefiningOp<ParameterOp>();
    if (elementType.isF32())
      converted = graph.create<DequantizeOp>(elementType, value);
    else if (parameter && isStored(value))
      converted =
          graph.constant(quantizeTensor(getStoredValues(value), elementType),
                         parameter.getName(), elementType);
    else if (isFloatTensor(value.getType()))
      converted = graph.create<QuantizeOp>(elementType, value);
    else
      converted = graph.create<RequantizeOp>(elementType, value);
    return converted;
  }

  void convert(Operation *op) {
    if (isa<SymSizeOp>(op))
      return;
    bool isQuantized = resultTypes.contains(op);
    Type resultType = resultTypes.lookup(op);
    bool isShared =
        isQuantized &&
        cast<QuantRoleInterface>(op).getQuantRole() == QuantRole::Shared;
    Type sharedType = resultType;
    for (OpOperand &operand : op->getOpOperands()) {
      Value value = operand.get();
      if (!isQuantizedTensor(value.getType()) || usesOfCodes.contains(&operand))
        continue;
      if (!sharedType)
        sharedType = getElementTypeOrSelf(value);
      if (!isQuantized || getOperandRole(operand) == OperandRole::Coefficient)
        operand.set(convertTo(value, builder.getF32Type()));
      else if (isShared)
        operand.set(convertTo(value, sharedType));
    }
    if (resultType) {
      Value result = op->getResult(0);
      result.setType(cast<ShapedType>(result.getType()).clone(resultType));
    }
  }

  func::FuncOp function;
  OpBuilder builder;
  DenseMap<Operation *, Type> observedTypes;
  /// Of each op to quantize; null where its result holds no real numbers.
  DenseMap<Operation *, Type> resultTypes;
  DenseMap<std::pair<Value, Type>, Value> conversions;
  /// Those that the model came with, at a boundary that is quantized already.
  DenseSet<OpOperand *> usesOfCodes;
};

struct ConvertPass : ReportingPass<impl::ConvertPassBase<ConvertPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    func::FuncOp function = getFunctionToQuantize(getOperation());
    if (!function)
      return Change::Unchanged;
    bool hasObservers = !function.getOps<ObserveOp>().empty();
    if (failed(Converter(function).run()))
      return failure();
    bool hadMarks = removeRoundingMarks(function);
    return changedIf(removeRuleMarks(getOperation()) || hasObservers ||
                     hadMarks);
  }
};

} // namespace

} // namespace mlir::armedge
