// Fits each layer, in turn, to all the rounding that precedes it.

#ifndef ARMEDGE_QUANTIZATION_CALIBRATION_REFITTING_H
#define ARMEDGE_QUANTIZATION_CALIBRATION_REFITTING_H

#include "armedge/Data/Samples.h"
#include "armedge/Quantization/Observers.h"

namespace mlir::armedge {

/// How many samples `refitLayers` would hold at once. 0 for a model with state
/// or loops, or where too few are to be had for `maxWork` multiplications.
size_t chooseBatchSize(func::FuncOp function, size_t available, double maxWork);

/// Runs the float and the quantized model side by side, one op at a time, and
/// moves the bias of each user of `weights` until its mean result is the float
/// model's: rounding noise averages out in a pool or a sum, but its mean does
/// not. With `compensate`, it also rounds each weight that has a single user.
///
/// Every observer must have its type, and weights and biases be exact, except
/// that `rounded` may hold values to take the place of some weights.
Error refitLayers(func::FuncOp function, ArrayRef<ObserveOp> weights,
                  DenseMap<Value, HostTensor> rounded, const Samples &samples,
                  size_t batchSize, bool compensate);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_CALIBRATION_REFITTING_H
