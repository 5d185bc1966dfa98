#include "Models.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/StoredTensor.h"
#include "mlir/Dialect/Quant/IR/Quant.h"

namespace mlir::armedge {

void registerEvaluationModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, ArmEdgeDialect *) {
    attachBinaryEvaluations(*context);
    attachConstantEvaluations(*context);
    attachIndexingEvaluations(*context);
    attachLinearEvaluations(*context);
    attachMovementEvaluations(*context);
    attachPoolingEvaluations(*context);
    attachReductionEvaluations(*context);
    attachUnaryEvaluations(*context);
  });
}

Error makeLayerError(Operation *op, const Twine &problem) {
  return makeError("cannot compute {0} in {1}: {2}", getOperatorName(op),
                   Layer::of(op->getLoc()).describe(), problem.str());
}

/// The ops of a pointwise region, which have no static size, and `sym_size`.
static bool takesAnyShape(Operation *op) {
  return isa<UnaryOp, BinaryOp, ClampOp, WhereOp, CastOp, SymSizeOp>(op);
}

static Error checkEvaluable(Operation *op) {
  if (!isa<EvaluationInterface, quant::StorageCastOp>(op))
    return makeLayerError(op, "the host has no kernel for it; replace it with "
                              "supported operators");
  if (isa<ParameterOp>(op) && !isStored(op->getResult(0)))
    return makeLayerError(op, "the file leaves out its data; print the IR "
                              "without eliding resources");
  auto sized = dyn_cast<DynamicSizesInterface>(op);
  bool isStatic = llvm::all_of(op->getOperands(), hasStaticShape) &&
                  hasStaticShape(op->getResult(0)) &&
                  (!sized || sized.getSizeOperands().empty());
  if (!isStatic && !takesAnyShape(op))
    return makeLayerError(op, "its shape is not known; pin the shapes of the "
                              "model's inputs first");
  return Error::success();
}

static Error checkTensor(const HostTensor &tensor, DType dtype,
                         ArrayRef<int64_t> shape) {
  if (!tensor)
    return makeError("a tensor has no data");
  if (tensor.getDType() != dtype ||
      failed(verifyCompatibleShape(tensor.getShape(), shape)))
    return makeError("expected {0}{1}, but got {2}{3}", getDTypeName(dtype),
                     formatShape(shape), getDTypeName(tensor.getDType()),
                     formatShape(tensor.getShape()));
  return Error::success();
}

Error checkTensors(ArrayRef<HostTensor> tensors, ValueRange values) {
  if (tensors.size() != values.size())
    return makeError("expected {0} tensors, but got {1}", values.size(),
                     tensors.size());
  for (auto [tensor, value] : llvm::zip_equal(tensors, values))
    if (Error error = checkTensor(tensor, getStorageDType(value.getType()),
                                  getShape(value)))
      return error;
  return Error::success();
}

PreparedOp::PreparedOp(Operation *op)
    : op(op), model(dyn_cast<EvaluationInterface>(op)),
      dtype(getStorageDType(op->getResult(0).getType())),
      shape(getShape(op->getResult(0))),
      readsCodes(llvm::any_of(op->getOperandTypes(), isQuantizedTensor)),
      givesCodes(isQuantizedTensor(op->getResult(0).getType())) {}

Expected<PreparedOp> PreparedOp::create(Operation *op) {
  if (Error error = checkEvaluable(op))
    return error;
  return PreparedOp(op);
}

Expected<HostTensor> PreparedOp::computeCodes(Operands operands) const {
  if (isa<ParameterOp>(op))
    return getStoredTensor(op->getResult(0));
  if (!model)
    return operands.front().cast(dtype);

  SmallVector<HostTensor, 3> reals;
  if (readsCodes) {
    for (auto [operand, type] :
         llvm::zip_equal(operands, op->getOperandTypes()))
      reals.push_back(isQuantizedTensor(type) ? dequantizeTensor(operand, type)
                                              : operand);
    operands = reals;
  }
  Expected<HostTensor> result = EvaluationInterface(model).evaluate(operands);
  if (result && givesCodes)
    *result = quantizeTensor(*result, op->getResult(0).getType());
  else if (result && result->getDType() != dtype)
    *result = result->cast(dtype);
  return result;
}

Expected<HostTensor> PreparedOp::evaluate(Operands operands) const {
  Expected<HostTensor> result = computeCodes(operands);
  if (Error error =
          result ? checkTensor(*result, dtype, shape) : result.takeError())
    return makeLayerError(op, llvm::toString(std::move(error)));
  return result;
}

Expected<HostTensor> evaluateOp(Operation *op, ArrayRef<HostTensor> operands) {
  Expected<PreparedOp> prepared = PreparedOp::create(op);
  if (!prepared)
    return prepared.takeError();
  if (Error error = checkTensors(operands, op->getOperands()))
    return makeLayerError(op, llvm::toString(std::move(error)));
  return prepared->evaluate(operands);
}

} // namespace mlir::armedge
