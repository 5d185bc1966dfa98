// The scales of weights.

#ifndef ARMEDGE_QUANTIZATION_WEIGHTS_H
#define ARMEDGE_QUANTIZATION_WEIGHTS_H

#include "armedge/Quantization/Observers.h"

namespace mlir::armedge {

/// The symmetric codes that round `weights` with the least error. A `step`
/// is that of a scheme.
QuantParams chooseWeightParams(const HostTensor &weights, const QuantSpec &spec,
                               double step = 0);

/// The finest `step` in the schemes of the ops that read a weight.
double getWeightStep(ObserveOp weight);

/// Whether `observer`, which may be null, is that of a stored weight whose
/// scales are still to be chosen.
bool isUnroundedWeight(ObserveOp observer);

/// Gives each such observer its type, and returns them.
FailureOr<SmallVector<ObserveOp>> assignWeightTypes(func::FuncOp function);

/// The mean over all axes but `axis`.
std::vector<double> averageChannels(const HostTensor &tensor, int64_t axis);

void shiftChannels(HostTensor &tensor, int64_t axis, ArrayRef<double> shifts);

/// A copy that may be written to.
HostTensor copyStored(Value stored);

/// Gives `operand` a stored tensor of its own, under the name of the old one.
void replaceStored(OpOperand &operand, const HostTensor &values);

HostTensor subtract(const HostTensor &lhs, const HostTensor &rhs);

/// `type`, with scales at which the accumulators of the weight's users hold
/// their biases: raised where one would overflow, and lowered where the weight
/// is all zeros. `getType` gives an observer's quantized type, or null.
Type makeRoomForBias(ObserveOp weight, Type type,
                     function_ref<Type(ObserveOp)> getType);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_WEIGHTS_H
