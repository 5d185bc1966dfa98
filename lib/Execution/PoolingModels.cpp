#include "Models.h"
#include "armedge/Execution/Resize.h"
#include "armedge/Kernels/Pooling.h"

namespace mlir::armedge {

static HostTensor evaluatePool(PoolOp op, Operands operands) {
  Windows windows{.imageSize = getSpatialSize(op.getInput()),
                  .count = getSpatialSize(op),
                  .kernel = op.getKernel(),
                  .stride = op.getStride(),
                  .dilation = op.getDilation(),
                  .padBefore = op.getPadding()};
  if (op.getKind() == PoolKind::max)
    return poolMax(operands[0], windows);
  return poolAverage(operands[0], windows, op.getExcludePadding(),
                     op.getDivisor());
}

static HostTensor evaluateAdaptivePool(AdaptivePoolOp op, Operands operands) {
  return poolAdaptively(operands[0], op.getSize(),
                        op.getKind() == PoolKind::max ? Reduction::Max
                                                      : Reduction::Mean);
}

static Interpolation::Mode getMode(ResizeMode mode) {
  switch (mode) {
  case ResizeMode::nearest:
    return Interpolation::Mode::Nearest;
  case ResizeMode::nearest_exact:
    return Interpolation::Mode::NearestExact;
  case ResizeMode::linear:
    return Interpolation::Mode::Linear;
  case ResizeMode::cubic:
    break;
  }
  return Interpolation::Mode::Cubic;
}

Interpolation getInterpolation(ResizeOp op) {
  return {getMode(op.getMode()), getSpatialSize(op.getInput()),
          getSpatialSize(op), op.getScales(), op.getAlignCorners()};
}

static HostTensor evaluateResize(ResizeOp op, Operands operands) {
  return getInterpolation(op).apply(operands[0]);
}

void attachPoolingEvaluations(MLIRContext &context) {
  attachEvaluations<evaluatePool, evaluateAdaptivePool, evaluateResize>(
      context);
}

} // namespace mlir::armedge
