#include "Models.h"
#include "armedge/Dialect/StoredTensor.h"

namespace mlir::armedge {

template <typename OpT>
static Expected<HostTensor> evaluateStored(OpT op, Operands) {
  if (HostTensor values = getStoredValues(op.getResult()))
    return values;
  return makeError("it has no data");
}

static HostTensor evaluateSymSize(SymSizeOp op, Operands operands) {
  ArrayRef<int64_t> shape = operands[0].getShape();
  if (op.getKind() == SizeKind::size)
    return HostTensor::scalar(shape[op.getAxis()]);
  if (op.getKind() == SizeKind::stride)
    return HostTensor::scalar(getContiguousStrides(shape)[op.getAxis()]);
  return HostTensor::scalar(countElements(shape));
}

static HostTensor evaluateFull(FullOp op, Operands) {
  DType dtype = getRealDType(op.getType());
  // The attribute has rounded the largest int64 up.
  if (dtype == DType::I64 && op.getValue() == 0x1p63)
    return HostTensor::scalar<int64_t>(INT64_MAX).broadcastTo(getShape(op));
  return HostTensor::filled(dtype, getShape(op), op.getValue());
}

static HostTensor generate(Value result, function_ref<double(int64_t)> at) {
  auto tensor = HostTensor::allocate(DType::F64, getShape(result));
  for (auto [index, value] : llvm::enumerate(tensor.mutableValues<double>()))
    value = at(index);
  return tensor;
}

static HostTensor evaluateArange(ArangeOp op, Operands) {
  double start = op.getStart(), step = op.getStep();
  if (!isFloat(getRealDType(op.getType()))) {
    start = std::trunc(start);
    step = std::trunc(step);
  }
  return generate(op, [&](int64_t index) { return start + index * step; });
}

static HostTensor evaluateLinspace(LinspaceOp op, Operands) {
  int64_t count = getShape(op).front();
  double start = op.getStart(), end = op.getEnd();
  int64_t steps = std::max<int64_t>(count - 1, 1);
  double step = (end - start) / steps;
  // PyTorch rounds the step, which shows once the result becomes an index.
  if (getRealDType(op.getType()) == DType::F32) {
    start = float(start);
    end = float(end);
    step = (float(end) - float(start)) / float(steps);
  }
  // Counting from the nearer end makes both ends exact.
  return generate(op, [&](int64_t index) {
    return index < count / 2 || count == 1 ? start + index * step
                                           : end - (count - 1 - index) * step;
  });
}

static HostTensor evaluateEye(EyeOp op, Operands) {
  int64_t columns = getShape(op).back();
  return generate(
      op, [&](int64_t index) { return index / columns == index % columns; });
}

void attachConstantEvaluations(MLIRContext &context) {
  attachEvaluations<evaluateStored<ParameterOp>, evaluateStored<LiteralOp>,
                    evaluateSymSize, evaluateFull, evaluateArange,
                    evaluateLinspace, evaluateEye>(context);
}

} // namespace mlir::armedge
