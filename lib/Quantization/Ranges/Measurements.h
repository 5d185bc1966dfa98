// Gathers the statistics of activations while samples stream by.

#ifndef ARMEDGE_QUANTIZATION_RANGES_MEASUREMENTS_H
#define ARMEDGE_QUANTIZATION_RANGES_MEASUREMENTS_H

#include "Ranges/RangeChooser.h"
#include "llvm/ADT/MapVector.h"
#include <mutex>

namespace mlir::armedge {

/// Measures each observer that is an exit of its group or enters a join.
class Measurements {
public:
  explicit Measurements(ArrayRef<ObserverGroup> groups);

  /// A tensor whose range only samples can tell, or null.
  Value findComputedTensor() const;

  /// Takes note of a value that the model computed. Safe on any thread.
  void see(Value value, const HostTensor &tensor);

  /// Notes that the extremes of `value` are sure to occur, however rarely.
  void keepExtremes(Value value) { certain.insert(value); }

  /// The lowest value so far, or -inf for a value that is not measured.
  double getLowest(Value value) const;

  /// What the samples show of `term`.
  FillAnalysis::Term classify(Value term) const;

  /// The statistics point into this object. Warns of the first NaN.
  DenseMap<Value, Statistics> finish();

private:
  struct Measurement {
    std::mutex mutex;
    Histogram histogram;
    double lowestPeak = INFINITY;
  };

  llvm::MapVector<Value, std::unique_ptr<Measurement>> measurements;
  DenseSet<Value> certain;
};

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_RANGES_MEASUREMENTS_H
