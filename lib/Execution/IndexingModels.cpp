#include "Models.h"
#include "armedge/Kernels/Movement.h"
#include "armedge/Kernels/Suppression.h"

namespace mlir::armedge {

/// The second operand as int64 positions within `axis` of the first.
static Expected<HostTensor> resolveIndices(Operands operands, int64_t axis) {
  int64_t size = operands[0].getDim(axis);
  HostTensor indices = operands[1].cast(DType::I64);
  auto positions = HostTensor::allocate(DType::I64, indices.getShape());
  for (auto [position, index] : llvm::zip_equal(
           positions.mutableValues<int64_t>(), indices.values<int64_t>())) {
    if (index < -size || index >= size)
      return makeError("index {0} is out of range for an axis of size {1}; "
                       "check the values of the model's inputs",
                       index, size);
    position = index < 0 ? index + size : index;
  }
  return positions;
}

static Expected<HostTensor> evaluateTake(TakeOp op, Operands operands) {
  Expected<HostTensor> positions = resolveIndices(operands, op.getAxis());
  if (!positions)
    return positions;
  return takeSlices(operands[0], op.getAxis(), positions->values<int64_t>())
      .reshaped(getShape(op));
}

static Expected<HostTensor> evaluateGather(GatherOp op, Operands operands) {
  Expected<HostTensor> positions = resolveIndices(operands, op.getAxis());
  if (!positions)
    return positions;
  return gatherElements(operands[0], op.getAxis(), *positions);
}

static Expected<HostTensor> evaluatePut(PutOp op, Operands operands) {
  Expected<HostTensor> positions = resolveIndices(operands, op.getAxis());
  if (!positions)
    return positions;
  return putSlices(operands[0], op.getAxis(), positions->values<int64_t>(),
                   operands[2]);
}

static HostTensor evaluateNms(NmsOp op, Operands operands) {
  return suppressOverlaps(operands[0], operands[1], getOptional(operands, 2),
                          op.getThreshold(), getShape(op).back());
}

void attachIndexingEvaluations(MLIRContext &context) {
  attachEvaluations<evaluateTake, evaluateGather, evaluatePut, evaluateNms>(
      context);
}

} // namespace mlir::armedge
