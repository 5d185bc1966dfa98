// Compares tensors with those that they should be.

#ifndef ARMEDGE_MEASURE_ERRORMETER_H
#define ARMEDGE_MEASURE_ERRORMETER_H

#include "armedge/Analysis/Masks.h"
#include <map>

namespace mlir::armedge {

/// Leaves out where the expected value is NaN, which no code stands for, or a
/// mask, which would drown both the signal and the noise of all else. A large
/// quantity or a sentinel counts, but cannot hide that it erases the values far
/// below it.
class ErrorMeter {
public:
  /// The sums over the samples of one element of the tensor.
  struct Element {
    double sum = 0;
    double signal = 0;
    double noise = 0;
  };

  /// `masks` says where the expected tensor may hold them.
  explicit ErrorMeter(MaskBounds masks = {})
      : masks(std::move(masks)), sentinels(this->masks.sentinels.size()) {}

  /// A meter for each of several tensors.
  static std::vector<ErrorMeter> forEach(ArrayRef<MaskBounds> masks) {
    return {masks.begin(), masks.end()};
  }

  /// Asks for `getRelativeError`, and for `getElements`, which a large tensor
  /// does not get.
  void keepElements() { keepsElements = true; }

  void add(const HostTensor &expected, const HostTensor &actual);

  /// The power of the finite errors over that of the signal; 0 without signal.
  double getNoiseRatio() const;

  /// The standard error of that ratio, as a share of it, if each call of `add`
  /// was an independent sample. Infinite for too few.
  double getRelativeError() const;

  /// The SQNR, rounded to a tenth. It is empty if no value was compared.
  std::optional<double> getDb() const;
  bool isPoor() const;

  /// Whether those two figures are of the small values alone.
  bool judgesSmallValues() const;

  /// These count expected values: all, and two kinds that are left out.
  int64_t countValues() const { return valueCount; }
  int64_t countNans() const { return nanCount; }
  int64_t countFiniteMasks() const;

  ArrayRef<Element> getElements() const { return elements; }

private:
  struct Sums {
    void add(const Sums &other);
    double getRatio() const { return signal > 0 ? noise / signal : 0; }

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
  /// The sums of the sentinels that count as values.
  Sums sumSentinels() const;
  /// The sums of all values that count.
  Sums sumCounted() const;
  /// The sums of all that counts, or of the small values if they fare worse.
  Sums sumWorst() const;

  MaskBounds masks;
  /// The sums of all that counted, after each call of `add`.
  std::vector<std::pair<double, double>> signalAndNoise;
  /// Only all samples together can tell which values stand apart. So sums are
  /// kept by exponent, for positive values and for negative ones.
  std::map<int, std::array<Sums, 2>> octaves;
  /// Each of the sentinels of `masks` has its sums here, and not in an octave.
  std::vector<Sums> sentinels;
  std::vector<Element> elements;
  bool keepsElements = false;
  bool holdsFloats = true;
  int64_t valueCount = 0;
  int64_t nanCount = 0;
};

} // namespace mlir::armedge

#endif // ARMEDGE_MEASURE_ERRORMETER_H
