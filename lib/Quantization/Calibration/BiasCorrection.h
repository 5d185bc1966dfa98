// Takes the mean of a weight's rounding error out of the bias.

#ifndef ARMEDGE_QUANTIZATION_CALIBRATION_BIASCORRECTION_H
#define ARMEDGE_QUANTIZATION_CALIBRATION_BIASCORRECTION_H

#include "Calibration/SampleStream.h"
#include "armedge/Quantization/Observers.h"

namespace mlir::armedge {

class BiasCorrector {
public:
  /// For the users of the observers of stored `weights`.
  explicit BiasCorrector(ArrayRef<ObserveOp> weights);

  /// Takes note of a value that the model computed. Safe on any thread.
  OrderedStep see(Value value, const HostTensor &tensor);

  /// `errors` are the exact values of `weight` less the rounded ones.
  LogicalResult correct(ObserveOp weight, const HostTensor &errors);

private:
  struct Means {
    /// Of the input's channels, and of the result's.
    int64_t axis;
    std::vector<double> sums;
    int64_t count = 0;
  };

  llvm::MapVector<Operation *, Means> layers;
};

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_CALIBRATION_BIASCORRECTION_H
