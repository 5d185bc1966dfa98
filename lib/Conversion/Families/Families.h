// The lowerings, by family, and how each attaches to its op.

#ifndef ARMEDGE_CONVERSION_FAMILIES_FAMILIES_H
#define ARMEDGE_CONVERSION_FAMILIES_FAMILIES_H

#include "Core/Lowering.h"

namespace mlir::armedge {

/// A check returns a refusal, or `kLegal`.
using MaybeRefusal = std::optional<Refusal>;
inline constexpr std::nullopt_t kLegal = std::nullopt;

/// This serves an op with no limit beyond those that `findRefusal` checks for
/// all.
inline MaybeRefusal refuseNothing(Operation *, const Target &) {
  return kLegal;
}

/// Gives `OpT` the lowering `Lower(op, lowering)`, which may assume that
/// `Check(op, target)` found no reason to refuse.
template <typename OpT, auto Lower, auto Check = refuseNothing>
void attachLowering(MLIRContext &context) {
  struct Model : LoweringInterface::ExternalModel<Model, OpT> {
    MaybeRefusal findOwnRefusal(Operation *op, const Target &target) const {
      return Check(cast<OpT>(op), target);
    }
    void lower(Operation *op, Lowering &lowering) const {
      Lower(cast<OpT>(op), lowering);
    }
  };
  OpT::template attachInterface<Model>(context);
}

void attachConvolutionLowerings(MLIRContext &context);
void attachElementwiseLowerings(MLIRContext &context);
void attachIndexingLowerings(MLIRContext &context);
void attachMagnitudeLowerings(MLIRContext &context);
void attachMatmulLowerings(MLIRContext &context);
void attachMovementLowerings(MLIRContext &context);
void attachNormalizationLowerings(MLIRContext &context);
void attachPaddingLowerings(MLIRContext &context);
void attachPoolingLowerings(MLIRContext &context);
void attachReductionLowerings(MLIRContext &context);
void attachResizeLowerings(MLIRContext &context);
void attachScanLowerings(MLIRContext &context);
void attachSoftmaxLowerings(MLIRContext &context);
void attachSpectrumLowerings(MLIRContext &context);
void attachUnquantizedLowerings(MLIRContext &context);

/// For a unary, binary or pointwise op whose result is not quantized.
MaybeRefusal checkUnquantizedElementwise(Operation *op, const Target &target);
void lowerUnquantizedElementwise(Operation *op, Lowering &lowering);

// The limits that several families share.

/// For an op on `[N, C, spatial...]`.
inline MaybeRefusal checkChannels(Operation *op, const Target &target) {
  int64_t limit = target.limits.maxAxis;
  if (getShape(op->getOperand(0))[1] <= limit &&
      getShape(op->getResult(0))[1] <= limit)
    return kLegal;
  return Refusal{llvm::formatv("it has more than {0} channels", limit),
                 "use several narrower layers"};
}

inline MaybeRefusal checkRows(int64_t length, const Target &target) {
  if (length > target.limits.maxAxis)
    return Refusal{llvm::formatv("it runs along more than {0} elements",
                                 target.limits.maxAxis),
                   "split the axis in two"};
  return kLegal;
}

inline MaybeRefusal checkSameKind(Operation *op) {
  if (isRealTensor(op->getOperand(0).getType()) !=
      isRealTensor(op->getResult(0).getType()))
    return Refusal{"it mixes integers and floats",
                   "run armedge-decompose before quantizing"};
  return kLegal;
}

template <typename OpT>
MaybeRefusal checkNotTraining(OpT op, const Target &) {
  if (op.getTraining())
    return Refusal{"it is in training mode", "call model.eval() before export"};
  return kLegal;
}

/// Whether `op` is marked for run-time weights, and its types allow them.
bool isRuntimeProduct(MatmulOp op, const Lowering &lowering);
void lowerRuntimeProduct(MatmulOp op, Lowering &lowering);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_FAMILIES_FAMILIES_H
