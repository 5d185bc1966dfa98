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
void attachMatmulLowerings(MLIRContext &context);
void attachMovementLowerings(MLIRContext &context);
void attachNormalizationLowerings(MLIRContext &context);
void attachPaddingLowerings(MLIRContext &context);
void attachPoolingLowerings(MLIRContext &context);
void attachReductionLowerings(MLIRContext &context);
void attachResizeLowerings(MLIRContext &context);
void attachScanLowerings(MLIRContext &context);
void attachSoftmaxLowerings(MLIRContext &context);
void attachUnquantizedLowerings(MLIRContext &context);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_FAMILIES_FAMILIES_H
