#include "Models.h"
#include "armedge/Kernels/Movement.h"

namespace mlir::armedge {

/// Any change of type or scale is the work of evaluateOp.
template <typename OpT>
static HostTensor passOn(OpT, Operands operands) {
  return operands[0];
}

static HostTensor evaluateCopy(CopyOp op, Operands operands) {
  return operands[1].broadcastTo(getShape(op));
}

static Expected<HostTensor> evaluateDropout(DropoutOp op, Operands operands) {
  if (op.getTraining() && op.getP() > 0)
    return makeError("it is random while training; call eval() on the model "
                     "before exporting it");
  return operands[0];
}

static HostTensor evaluateReshape(ReshapeOp op, Operands operands) {
  return operands[0].reshaped(getShape(op));
}

static HostTensor evaluateExpand(ExpandOp op, Operands operands) {
  return operands[0].broadcastTo(getShape(op));
}

static HostTensor evaluatePermute(PermuteOp op, Operands operands) {
  return permuteAxes(operands[0], op.getOrder());
}

static HostTensor evaluateSlice(SliceOp op, Operands operands) {
  auto [first, count, step] = op.getRange();
  return sliceAxis(operands[0], op.getAxis(), first, count, step);
}

static HostTensor evaluateUpdateSlice(UpdateSliceOp op, Operands operands) {
  auto [first, count, step] = op.getRange();
  Shape positions;
  for (int64_t i = 0; i < count; ++i)
    positions.push_back(first + i * step);
  return putSlices(operands[0], op.getAxis(), positions, operands[1]);
}

static HostTensor evaluateConcat(ConcatOp op, Operands operands) {
  auto parts = llvm::filter_to_vector(
      operands, [](const HostTensor &part) { return part.getNumElements(); });
  if (parts.empty())
    return HostTensor::allocate(getRealDType(op.getType()), getShape(op));
  return concatenate(parts, op.getAxis());
}

static HostTensor evaluateTile(TileOp op, Operands operands) {
  ArrayRef<int64_t> input = operands[0].getShape();
  Shape shape, strides;
  for (auto [repeats, size, stride] :
       llvm::zip_equal(op.getRepeats(), input, getContiguousStrides(input))) {
    shape.append({repeats, size});
    strides.append({0, stride});
  }
  return operands[0].strided(shape, strides).reshaped(getShape(op));
}

/// Where the padding at `position`, which lies outside the axis, comes from.
static int64_t getPaddingSource(PadMode mode, int64_t position, int64_t size) {
  if (mode == PadMode::reflect)
    return position < 0 ? -position : 2 * (size - 1) - position;
  if (mode == PadMode::circular)
    return (position + size) % size;
  return position < 0 ? 0 : size - 1;
}

static HostTensor evaluatePad(PadOp op, Operands operands) {
  HostTensor tensor = operands[0];
  for (int64_t axis = tensor.getRank() - 1; axis >= 0; --axis) {
    int64_t before = op.getBefore()[axis], after = op.getAfter()[axis];
    if (before + after == 0)
      continue;
    int64_t size = tensor.getDim(axis);
    auto getPadding = [&](int64_t first, int64_t count) {
      Shape shape(tensor.getShape()), sources;
      shape[axis] = count;
      if (op.getMode() == PadMode::constant)
        return HostTensor::filled(tensor.getDType(), shape, op.getValue());
      for (int64_t position = first; position < first + count; ++position)
        sources.push_back(getPaddingSource(op.getMode(), position, size));
      return takeSlices(tensor, axis, sources);
    };
    tensor = concatenate(
        {getPadding(-before, before), tensor, getPadding(size, after)}, axis);
  }
  return tensor;
}

static HostTensor evaluateFlip(FlipOp op, Operands operands) {
  int64_t size = operands[0].getDim(op.getAxis());
  return sliceAxis(operands[0], op.getAxis(), size - 1, size, -1);
}

void attachMovementEvaluations(MLIRContext &context) {
  attachEvaluations<passOn<AliasOp>, passOn<CloneOp>, passOn<CastOp>,
                    passOn<ToCopyOp>, passOn<ObserveOp>, passOn<QuantizeOp>,
                    passOn<DequantizeOp>, passOn<RequantizeOp>, evaluateCopy,
                    evaluateDropout>(context);
  attachEvaluations<evaluateReshape, evaluateExpand, evaluatePermute,
                    evaluateSlice, evaluateUpdateSlice, evaluateConcat,
                    evaluateTile, evaluatePad, evaluateFlip>(context);
}

} // namespace mlir::armedge
