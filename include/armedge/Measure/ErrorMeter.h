// Compares tensors with those that they should be.

#ifndef ARMEDGE_MEASURE_ERRORMETER_H
#define ARMEDGE_MEASURE_ERRORMETER_H

#include "armedge/Analysis/Masks.h"
#include <map>

namespace mlir::armedge {

/// Leaves out where the expected value is NaN, which no code stands for, or a
/// mask, which would drown both the signal and the noise of all else.
class ErrorMeter {
public:
  /// The sums over the samples of one element of the tensor.
  struct Element {
    double sum = 0;
    double signal = 0;
    double noise = 0;
  };

  /// Smaller values are those of a dead channel, or of an improbable class, so
  /// nobody is warned of losing them.
  static constexpr double kLeastMagnitude = 0.1;

  /// `masks` says where the expected tensor may hold them.
  explicit ErrorMeter(MaskBounds masks = {}) : masks(masks) {}

  /// A meter for each of several tensors.
  static std::vector<ErrorMeter> forEach(ArrayRef<MaskBounds> masks) {
    return {masks.begin(), masks.end()};
  }

  /// Asks for `getElements`, which a large tensor does not get.
  void keepElements() { keepsElements = true; }

  void add(const HostTensor &expected, const HostTensor &actual);

  /// The power of the finite errors over that of the signal; 0 without signal.
  double getNoiseRatio() const;

  /// The SQNR, rounded to a tenth. It is empty if no value was compared.
  std::optional<double> getDb() const;
  bool isPoor() const;

  /// A warning about the output `name`, if values that count fall into two
  /// ranges far apart, and the small ones have a poor SQNR.
  std::optional<std::string> describeSmallValues(const std::string &name) const;

  /// These count expected values: all, and two kinds that are left out.
  int64_t countValues() const { return valueCount; }
  int64_t countNans() const { return nanCount; }
  int64_t countFiniteMasks() const;

  ArrayRef<Element> getElements() const { return elements; }

private:
  struct Sums {
    void add(const Sums &other);

    int64_t count = 0;
    double signal = 0;
    double noise = 0;
    /// The magnitudes of the expected values lie between these.
    double least = INFINITY;
    double most = 0;
    /// Whether some actual value was not finite.
    bool isBroken = false;
  };

  /// The sums of the expected values whose magnitude is at most `limit`.
  Sums sumUpTo(double limit) const;
  double findLargestUnmasked() const;

  MaskBounds masks;
  /// Only all samples together can tell which values stand apart. So sums are
  /// kept by exponent, for positive values and for negative ones.
  std::map<int, std::array<Sums, 2>> octaves;
  std::vector<Element> elements;
  bool keepsElements = false;
  bool holdsFloats = true;
  int64_t valueCount = 0;
  int64_t nanCount = 0;
};

} // namespace mlir::armedge

#endif // ARMEDGE_MEASURE_ERRORMETER_H
