// Finds where cross-layer equalization applies: it follows the channels of a
// result to the weighted ops that read them.

#ifndef ARMEDGE_QUANTIZATION_EQUALIZATION_CHANNELPATH_H
#define ARMEDGE_QUANTIZATION_EQUALIZATION_CHANNELPATH_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// A tensor whose channels can each be multiplied by a positive factor at no
/// cost: its producer and all its readers have stored weights to take it.
struct ChannelPath {
  /// The path that starts at `producer`, if one does.
  static std::optional<ChannelPath> startingAt(Operation *producer);

  /// The tensor that is rounded first: after a clamp, if one comes first.
  Value getTensor() const;

  /// Multiplies each channel by its factor, and has the readers divide by it.
  void scale(ArrayRef<double> factors) const;

  Operation *producer;
  int64_t axis;
  SmallVector<WeightedOpInterface> readers;

  /// A magnitude, other than 0, at which a clamp on the way cuts.
  struct Cut {
    Value result;
    int64_t axis;
    double bound;
  };
  SmallVector<Cut, 1> cuts;
};

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_EQUALIZATION_CHANNELPATH_H
