#include "Models.h"
#include "armedge/Kernels/Elementwise.h"
#include "armedge/Kernels/Linear.h"
#include <cmath>

namespace mlir::armedge {

static HostTensor evaluateConv(ConvOp op, Operands operands) {
  Windows windows{.imageSize = getSpatialSize(op.getInput()),
                  .count = getSpatialSize(op),
                  .kernel = getSpatialSize(op.getWeight()),
                  .stride = op.getStride(),
                  .dilation = op.getDilation(),
                  .padBefore = op.getPadBefore()};
  if (op.getTransposed())
    std::swap(windows.imageSize, windows.count);
  return (op.getTransposed() ? convolveTransposed : convolve)(
      operands[0], operands[1], getOptional(operands, 2), windows,
      op.getGroups());
}

static HostTensor evaluateLinear(LinearOp, Operands operands) {
  return applyLinear(operands[0], operands[1], getOptional(operands, 2));
}

static HostTensor evaluateMatmul(MatmulOp, Operands operands) {
  return multiplyMatrices(operands[0], operands[1]);
}

static HostTensor evaluateLogSpectrum(LogSpectrumOp op, Operands operands) {
  int64_t rows = operands[0].getDim(0), samples = operands[0].getDim(1);
  int64_t bins = operands[1].getDim(1), length = operands[1].getDim(2);
  int64_t frames = getShape(op)[1];
  HostTensor parts = applyLinear(
      operands[0].strided({rows, frames, length}, {samples, op.getHop(), 1}),
      operands[1].reshaped({2 * bins, length}), {});
  ArrayRef<float> values = parts.values<float>();
  HostTensor levels = HostTensor::allocate(DType::F32, {rows, frames, bins});
  auto floor = float(op.getFloor().value_or(0));
  auto eps = float(op.getEps()), exponent = float(op.getExponent() / 2);
  for (auto [index, level] : llvm::enumerate(levels.mutableValues<float>())) {
    size_t at = index + index / bins * bins;
    level = values[at] * values[at] + values[at + bins] * values[at + bins];
    level = std::max(level + eps, floor);
    if (exponent != 1)
      level = std::pow(level, exponent);
  }
  if (op.getFilters())
    levels = applyLinear(levels, operands[2], {});
  return mapElements<float>(levels, [offset = float(op.getOffset())](float x) {
    return std::log(x + offset);
  });
}

void attachLinearEvaluations(MLIRContext &context) {
  attachEvaluations<evaluateConv, evaluateLinear, evaluateLogSpectrum,
                    evaluateMatmul>(context);
}

} // namespace mlir::armedge
