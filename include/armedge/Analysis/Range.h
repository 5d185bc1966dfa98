// A range of real numbers.

#ifndef ARMEDGE_ANALYSIS_RANGE_H
#define ARMEDGE_ANALYSIS_RANGE_H

#include <algorithm>
#include <cmath>

namespace mlir::armedge {

/// Both ends are included, and may be infinite.
struct Range {
  static constexpr Range everything() { return {-INFINITY, INFINITY}; }

  Range unite(Range other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }
  /// What becomes of this range if its values saturate at `limits`.
  Range clampTo(Range limits) const {
    return {std::min(std::max(low, limits.low), limits.high),
            std::min(std::max(high, limits.low), limits.high)};
  }
  double getSpan() const { return high - low; }
  double getMagnitude() const { return std::max(-low, high); }
  bool operator==(const Range &) const = default;

  double low = 0;
  double high = 0;
};

} // namespace mlir::armedge

#endif // ARMEDGE_ANALYSIS_RANGE_H
