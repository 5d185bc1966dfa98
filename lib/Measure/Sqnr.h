// The ratio of signal to quantization noise.

#ifndef ARMEDGE_LIB_MEASURE_SQNR_H
#define ARMEDGE_LIB_MEASURE_SQNR_H

#include "armedge/Support/HostTensor.h"
#include <cmath>
#include <map>

namespace mlir::armedge {

/// Leaves out where the expected value is NaN, which no code stands for, or a
/// mask, which would drown both the signal and the noise of all else.
class SqnrMeter {
public:
  void add(const HostTensor &expected, const HostTensor &actual);

  /// Rounded to a tenth. Empty if no value was compared.
  std::optional<double> getDb() const;

  /// These count expected values: all, and two kinds that are left out.
  int64_t countValues() const { return valueCount; }
  int64_t countNans() const { return nanCount; }
  int64_t countFiniteMasks() const;

private:
  struct Sums {
    void add(const Sums &other);

    int64_t count = 0;
    double signal = 0;
    double noise = 0;
    /// The magnitudes of the expected values lie between these.
    double least = INFINITY;
    double most = 0;
  };

  Sums sumUnmasked() const;

  Sums ordinary;
  /// By exponent, those that only all samples together can tell from masks.
  std::map<int, Sums> large;
  int64_t valueCount = 0;
  int64_t nanCount = 0;
};

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_MEASURE_SQNR_H
