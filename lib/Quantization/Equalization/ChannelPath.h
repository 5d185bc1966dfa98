// Follows the channels of a layer's result to the layers that read them.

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
  SmallVector<Operation *> readers;

  /// A magnitude, other than 0, at which a clamp on the way cuts.
  struct Cut {
    Value result;
    int64_t axis;
    double bound;
  };
  SmallVector<Cut, 1> cuts;
};

/// Calls `visit(output, channel, taps)` for each kernel of a convolution that
/// is not transposed, or each element of a linear layer's weight.
void forEachKernel(
    Operation *layer, MutableArrayRef<float> weights,
    function_ref<void(int64_t, int64_t, MutableArrayRef<float>)> visit);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_EQUALIZATION_CHANNELPATH_H
