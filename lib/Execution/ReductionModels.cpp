#include "Models.h"
#include "armedge/Kernels/Elementwise.h"
#include "armedge/Kernels/Movement.h"
#include "armedge/Kernels/Normalization.h"
#include "armedge/Kernels/Reduction.h"
#include <cmath>

namespace mlir::armedge {

static Reduction getReduction(ReduceKind kind) {
  switch (kind) {
  case ReduceKind::sum:
    return Reduction::Sum;
  case ReduceKind::mean:
    return Reduction::Mean;
  case ReduceKind::max:
    return Reduction::Max;
  case ReduceKind::min:
    return Reduction::Min;
  case ReduceKind::prod:
    break;
  }
  return Reduction::Product;
}

static HostTensor evaluateReduce(ReduceOp op, Operands operands) {
  return reduceAxes(operands[0].cast(getRealDType(op.getType())),
                    getReduction(op.getKind()), op.getAxes());
}

static Expected<HostTensor> evaluateMagnitude(MagnitudeOp op,
                                              Operands operands) {
  if (Error error = checkBroadcast(operands))
    return error;
  HostTensor total = HostTensor::scalar(0.0F);
  for (auto [input, factor] : llvm::zip_equal(operands, op.getFactors())) {
    HostTensor squares = applyArithmetic(Arithmetic::Multiply, input, input);
    total = applyArithmetic(Arithmetic::Add, total,
                            applyArithmetic(Arithmetic::Multiply, squares,
                                            HostTensor::scalar(float(factor))));
  }
  return mapElements<float>(
      reduceAxes(total, Reduction::Sum, op.getAxes()),
      [eps = float(op.getEps())](float sum) { return std::sqrt(sum + eps); });
}

static HostTensor evaluateCumsum(CumsumOp op, Operands operands) {
  return accumulateAxis(operands[0].cast(getRealDType(op.getType())),
                        op.getAxis());
}

static Expected<HostTensor> evaluateArgmax(ArgmaxOp op, Operands operands) {
  if (operands[0].getDim(op.getAxis()) == 0)
    return makeError("its axis is empty");
  return findExtremes(operands[0], op.getAxis(), op.getSmallest());
}

static HostTensor evaluateSort(SortOp op, Operands operands) {
  HostTensor order =
      findSortOrder(operands[0], op.getAxis(), op.getDescending());
  return op.getIndices() ? order
                         : gatherElements(operands[0], op.getAxis(), order);
}

static HostTensor evaluateSoftmax(SoftmaxOp op, Operands operands) {
  return applySoftmax(operands[0], op.getAxis(), op.getLog());
}

static HostTensor evaluateNormalize(NormalizeOp op, Operands operands) {
  HostTensor result = standardize(operands[0], op.getAxes(), op.getEps(),
                                  /*centered=*/!op.getUncentered());
  if (op.getWeight())
    result = applyArithmetic(Arithmetic::Multiply, result, operands[1]);
  if (op.getBias())
    result = applyArithmetic(Arithmetic::Add, result, operands.back());
  return result;
}

static HostTensor evaluateBatchNorm(BatchNormOp op, Operands operands) {
  const HostTensor &input = operands[0];
  SmallVector<float> scales(input.getDim(1), 1), shifts(input.getDim(1), 0);
  if (op.getWeight())
    scales.assign(operands[3].values<float>());
  if (op.getBias())
    shifts.assign(operands.back().values<float>());
  if (op.getTraining()) {
    Shape axes{0};
    llvm::append_range(axes, llvm::seq<int64_t>(2, input.getRank()));
    return scaleChannels(
        standardize(input, axes, op.getEps(), /*centered=*/true), scales,
        shifts);
  }
  double eps = op.getEps();
  for (auto [scale, shift, mean, variance] :
       llvm::zip_equal(scales, shifts, operands[1].values<float>(),
                       operands[2].values<float>())) {
    scale /= std::sqrt(variance + eps);
    shift -= mean * scale;
  }
  return scaleChannels(input, scales, shifts);
}

void attachReductionEvaluations(MLIRContext &context) {
  attachEvaluations<evaluateReduce, evaluateMagnitude, evaluateCumsum,
                    evaluateArgmax, evaluateSort, evaluateSoftmax,
                    evaluateNormalize, evaluateBatchNorm>(context);
}

} // namespace mlir::armedge
