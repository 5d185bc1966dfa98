#include "armedge/Conversion/Legality.h"
#include "Families/Families.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"

namespace mlir::armedge {

void registerLoweringModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, ArmEdgeDialect *) {
    attachConvolutionLowerings(*context);
    attachElementwiseLowerings(*context);
    attachIndexingLowerings(*context);
    attachMagnitudeLowerings(*context);
    attachMatmulLowerings(*context);
    attachMovementLowerings(*context);
    attachNormalizationLowerings(*context);
    attachPaddingLowerings(*context);
    attachPoolingLowerings(*context);
    attachReductionLowerings(*context);
    attachResizeLowerings(*context);
    attachScanLowerings(*context);
    attachSoftmaxLowerings(*context);
    attachSpectrumLowerings(*context);
    attachUnquantizedLowerings(*context);
  });
}

MaybeRefusal findTensorRefusal(Value value, const Target &target) {
  Type type = value.getType();
  if (!isa<TensorType>(type))
    return Refusal{"it works on a Python number",
                   "run armedge-pin-shapes and armedge-scalar-to-tensor first"};
  if (!hasStaticShape(value))
    return Refusal{"its shape is dynamic", "pin it with --input-shape"};
  if (getRank(value) > target.limits.maxRank)
    return Refusal{llvm::formatv("it has a tensor of rank {0}, above the limit "
                                 "of {1}",
                                 getRank(value), target.limits.maxRank),
                   "merge dimensions with reshape"};
  if (countElements(getShape(value)) == 0)
    return Refusal{"it has a tensor with no elements",
                   "leave the empty tensor out of the model"};
  if (getStorageDType(type) == DType::I64)
    return Refusal{"it needs 64-bit integers", "keep its values within int32"};
  if (target.isQuantized() && isFloatTensor(type))
    return Refusal{"it computes in float, which " + target.name.str() +
                       " cannot",
                   "let it and its neighbours be quantized"};
  if (isQuantizedTensor(type) && !target.isQuantized())
    return Refusal{"it is quantized, and the target is float TOSA",
                   "compile for tosa-1.0+int or an Ethos-U"};
  if (hasChannelScales(type))
    return Refusal{"one of its activations has a scale per channel",
                   "quantize activations per tensor"};
  return kLegal;
}

/// The activations of `op` that are quantized, its results included.
static SmallVector<Value> getQuantizedActivations(Operation *op) {
  auto roles = dyn_cast<QuantRoleInterface>(op);
  SmallVector<Value> values(op->getResults());
  for (auto [index, operand] : llvm::enumerate(op->getOperands()))
    if (!roles || roles.getOperandRole(index) == OperandRole::Activation)
      values.push_back(operand);
  llvm::erase_if(
      values, [](Value value) { return !isQuantizedTensor(value.getType()); });
  return values;
}

/// What the lowerings assume of quantized types. The quantizer sees to it, but
/// types may also come from an export or from hand-written IR.
static MaybeRefusal checkQuantizedTypes(Operation *op) {
  SmallVector<Value> values = getQuantizedActivations(op);
  auto roles = dyn_cast<QuantRoleInterface>(op);
  bool isShared = roles && roles.getQuantRole() == QuantRole::Shared;
  for (Value value : values) {
    QuantParams params = QuantParams::of(value);
    // Codes of fewer bits can be moved, but nothing saturates to them.
    bool isMoved = params.bits < 8 && (isShared || value.getDefiningOp() != op);
    bool isInt16 =
        params.bits == 16 && params.isSigned && params.getZeroPoint() == 0;
    if (params.bits != 8 && !isInt16 && !isMoved)
      return Refusal{"one of its activations is neither int8 nor int16 with a "
                     "zero point of 0",
                     "quantize it to one of those"};
    if (!params.isSigned && !isa<AliasOp, CastOp, ClampOp, CloneOp, PermuteOp,
                                 RequantizeOp, ReshapeOp>(op))
      return Refusal{"it computes on uint8, which only inputs and outputs "
                     "may be",
                     "quantize it to int8"};
  }
  auto getElementType = [](Value value) { return getElementTypeOrSelf(value); };
  // These two align the scales of their operands themselves.
  if (isShared && !isa<BinaryOp, WhereOp>(op) &&
      !llvm::all_equal(llvm::map_to_vector(values, getElementType)))
    return Refusal{"it only picks elements, but its tensors differ in their "
                   "quantized types",
                   "convert between them with armedge.requantize"};
  return kLegal;
}

static MaybeRefusal checkOperand(OpOperand &operand, const Target &target) {
  auto op = dyn_cast<QuantRoleInterface>(operand.getOwner());
  OperandRole role = op ? op.getOperandRole(operand.getOperandNumber())
                        : OperandRole::Activation;
  Value value = operand.get();
  if (role == OperandRole::Activation)
    return findTensorRefusal(value, target);
  if (!isStored(value))
    return Refusal{"its weights are computed at run time",
                   "make them parameters or buffers of the model"};
  if (role == OperandRole::Coefficient)
    return kLegal;
  if (!isQuantizedTensor(value.getType()) || !target.isQuantized())
    return findTensorRefusal(value, target);

  QuantParams params = QuantParams::of(value);
  if (params.bits > 8 || !params.isSigned ||
      llvm::any_of(params.zeroPoints, [](int64_t zero) { return zero != 0; }) ||
      params.axis.value_or(op.getWeightChannelAxis()) !=
          op.getWeightChannelAxis())
    return Refusal{"its weights are not symmetric int8, per tensor or per "
                   "output channel",
                   "quantize them so"};
  return kLegal;
}

std::optional<Refusal> findRefusal(Operation *op, const Target &target) {
  auto lowering = dyn_cast<LoweringInterface>(op);
  if (!lowering)
    return Refusal{target.name.str() + " has no such operation",
                   "move it out of the model, before or after the call"};
  if (target.isQuantized() && op->hasAttr(kKeepFloatMark))
    return op->getParentOp()->hasAttr(kPartlyQuantizedMark)
               ? Refusal{"its file gives it no scale", "pass --calibration"}
               : Refusal{"a rule leaves it in float",
                         "remove the rule to quantize it"};
  for (OpOperand &operand : op->getOpOperands())
    if (MaybeRefusal refusal = checkOperand(operand, target))
      return refusal;
  for (Value result : op->getResults())
    if (MaybeRefusal refusal = findTensorRefusal(result, target))
      return refusal;
  if (MaybeRefusal refusal = checkQuantizedTypes(op))
    return refusal;
  return lowering.findOwnRefusal(target);
}

} // namespace mlir::armedge
