// Chooses the range of each group of activation observers.

#ifndef ARMEDGE_QUANTIZATION_CALIBRATION_RANGES_H
#define ARMEDGE_QUANTIZATION_CALIBRATION_RANGES_H

#include "Calibration/Measurements.h"

namespace mlir::armedge {

enum class RangeMethod { Histogram, Percentile, MinMax };

/// The empty name stands for the default.
Expected<RangeMethod> parseRangeMethod(StringRef name);

/// A range that covers `wanted` and has a code for each whole number in it.
std::optional<Range> fitWholeNumbers(Range wanted, const QuantSpec &spec);

/// Only the values that leave a group count towards its range. Ops that move or
/// select data commute with saturation, so no codes go to what they drop.
class RangeChooser {
public:
  RangeChooser(std::vector<ObserverGroup> groups, RangeMethod method);

  /// A tensor whose range only samples can tell, or null.
  Value findComputedTensor() const { return measurements.findComputedTensor(); }

  /// Takes note of a value that the model computed. Safe on any thread.
  void see(Value value, const HostTensor &tensor) {
    measurements.see(value, tensor);
  }

  /// Gives each observer its type. Warns of values that it has no code for.
  void assignTypes();

private:
  Range chooseRange(ArrayRef<ObserveOp> exits) const;
  void assignType(ArrayRef<ObserveOp> group);

  std::vector<ObserverGroup> groups;
  RangeMethod method;
  Measurements measurements;
};

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_CALIBRATION_RANGES_H
