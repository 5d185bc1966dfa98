// Sliding windows over channels-last tensors: what convolutions and pools
// share.

#ifndef ARMEDGE_CONVERSION_RECIPES_WINDOW_H
#define ARMEDGE_CONVERSION_RECIPES_WINDOW_H

#include "Core/TosaBuilder.h"
#include <array>

namespace mlir::armedge {

/// TOSA bounds the product of a kernel's side and its dilation by this.
inline constexpr int64_t kMaxTosaKernel = 8192;

/// How a window moves along one axis. Negative padding crops the input.
struct WindowAxis {
  /// The result gives `count` windows, the first of which starts at `first`.
  static WindowAxis covering(int64_t size, int64_t first, int64_t count,
                             int64_t kernel, int64_t stride = 1,
                             int64_t dilation = 1);

  int64_t getExtent(int64_t kernel) const {
    return (kernel - 1) * dilation + 1;
  }
  int64_t countWindows(int64_t size, int64_t kernel) const {
    return (size + padBefore + padAfter - getExtent(kernel)) / stride + 1;
  }
  /// Drops the padding that no window reads. A single window
  /// has no stride, and a single element no dilation.
  WindowAxis tightened(int64_t size, int64_t kernel) const;

  bool operator==(const WindowAxis &) const = default;

  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padBefore = 0;
  int64_t padAfter = 0;
};

/// Along H and W.
using Window = std::array<WindowAxis, 2>;
using KernelSize = std::array<int64_t, 2>;

/// Crops `input`, and pads it with `code`, until what remains of the padding in
/// `window` can be an attribute of a TOSA op.
Value fitPadding(TosaBuilder &tosa, Value input, KernelSize kernel,
                 Window &window, double code);

/// Adds `before` and `after` elements of `code` along `axis`, or takes them
/// away if negative.
Value padOrCrop(TosaBuilder &tosa, Value input, int64_t axis, int64_t before,
                int64_t after, double code);
Value padOrCrop(TosaBuilder &tosa, Value input, Shape before, Shape after,
                double code);

/// The largest stride within the target's limit that divides `stride`.
int64_t findPartialStride(int64_t stride, const Target &target);

/// One spatial axis of a channels-last tensor, as H or W of an NHWC image.
struct AxisImage {
  /// With a `block` above 1, which must divide the axis, a step along the
  /// image's axis skips that many elements.
  static AxisImage of(TosaBuilder &tosa, Value input, int64_t axis,
                      int64_t block = 1);

  KernelSize getKernel(int64_t length) const {
    return axis == 1 ? KernelSize{length, 1} : KernelSize{1, length};
  }
  Window getWindow(const WindowAxis &along) const {
    return axis == 1 ? Window{along, {}} : Window{WindowAxis(), along};
  }

  Value image;
  int64_t axis;
};

/// Reshapes `input` to `shape`, but for `axis`, whose size follows from it.
Value reshapeAlong(TosaBuilder &tosa, Value input, ArrayRef<int64_t> shape,
                   int64_t axis);

/// What `value` is a reshape of, or else `value`.
Value skipReshape(Value value);

/// Takes an element of each part in turn along `axis`, which is not the last.
Value interleaveAlong(TosaBuilder &tosa, ArrayRef<Value> parts, int64_t axis);

/// Pads with the tensor's own elements. `mode` is not `constant`, and the
/// amounts are within what PyTorch allows it.
Value padFromItself(TosaBuilder &tosa, Value input, PadMode mode, int64_t axis,
                    int64_t before, int64_t after);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_WINDOW_H
