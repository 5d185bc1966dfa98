// What the samples show of the activations.

#ifndef ARMEDGE_QUANTIZATION_CALIBRATION_MEASUREMENTS_H
#define ARMEDGE_QUANTIZATION_CALIBRATION_MEASUREMENTS_H

#include "Calibration/Histogram.h"
#include "llvm/ADT/MapVector.h"
#include <mutex>

namespace mlir::armedge {

/// Whether `use` of an observer only picks among values, within its group.
bool staysInGroup(OpOperand &use);

/// Whether some use does not. Such an observer is an exit of its group.
bool leavesGroup(ObserveOp observer);

/// Whether `op` makes one tensor of several that share a type, as a concat
/// does.
bool isJoin(Operation *op);

/// Takes the result of an observer.
bool observesStored(Value result);

struct Measurement {
  std::mutex mutex;
  Histogram histogram;
  /// Those along which a softmax reads the tensor.
  SmallVector<int64_t, 1> softmaxAxes;
  /// The least maximum of a row that a softmax read.
  double lowestPeak = INFINITY;
};

/// Of each observer whose values leave its group or enter a join.
class Measurements {
public:
  explicit Measurements(ArrayRef<ObserverGroup> groups);

  /// A tensor whose range only samples can tell, or null.
  Value findComputedTensor() const;

  /// Takes note of a value that the model computed. Safe on any thread.
  void see(Value value, const HostTensor &tensor);

  /// Catches up on those that no sample has shown.
  void seeStoredTensors();

  /// Null for a value that is not measured.
  const Measurement *find(Value value) const;

  /// What `value` was seen to lie within.
  Range getBounds(Value value) const;

  /// Warns of the first tensor that held NaN.
  void warnOfNan() const;

private:
  llvm::MapVector<Value, std::unique_ptr<Measurement>> measurements;
};

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_CALIBRATION_MEASUREMENTS_H
