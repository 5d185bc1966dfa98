// An arrangement of an image in which sliding windows become plain offsets.

#ifndef ARMEDGE_KERNELS_WINDOWLAYOUT_H
#define ARMEDGE_KERNELS_WINDOWLAYOUT_H

#include "armedge/Kernels/Windows.h"
#include <vector>

namespace mlir::armedge {

/// Pads an image and separates the phases of its strides, so that the same tap
/// of neighbouring windows lies in neighbouring elements. Tap `t` of a window
/// is then at `start + getTaps()[t]` of the arranged image, whatever the rank,
/// stride, dilation and padding.
class WindowLayout {
public:
  /// `length` elements that lie from `arranged` on in the arranged image, and
  /// from `plain` on in a row-major one.
  struct Run {
    int64_t arranged;
    int64_t plain;
    int64_t length;
  };

  explicit WindowLayout(const Windows &windows);

  /// The number of elements of an arranged image.
  int64_t getSize() const { return size; }

  /// In the kernel's row-major order.
  ArrayRef<int64_t> getTaps() const { return taps; }

  /// Where the windows start, and where their results go.
  std::vector<Run> getStarts() const;

  /// Leaves the padding as it is, so that it need be filled only once.
  void arrange(const float *image, float *arranged) const;

  /// The inverse of `arrange`, but it adds to `image`.
  void addBack(const float *arranged, float *image) const;

private:
  static constexpr int kRank = 3;

  std::array<int64_t, kRank> count;
  /// The size of one phase.
  std::array<int64_t, kRank> extent;
  int64_t size = 0;
  int64_t rowStride;
  std::vector<int64_t> taps;
  std::vector<Run> imageRows;
};

/// A float tensor with room for a vector beyond its end.
HostTensor allocateWithSlack(ArrayRef<int64_t> shape);

/// Computes a value for each window of one image after another. Results must go
/// in ascending order into a tensor with slack, as each may spoil the next.
class WindowSweep {
public:
  WindowSweep(const Windows &windows, float padding);

  void load(const float *image) { layout.arrange(image, arranged.data()); }

  /// `bias` plus the sum of each window's taps, multiplied by `weights`.
  void sum(const float *weights, float bias, float *out);
  void max(float *out);

private:
  WindowLayout layout;
  std::vector<WindowLayout::Run> starts;
  std::vector<float> arranged;
};

} // namespace mlir::armedge

#endif // ARMEDGE_KERNELS_WINDOWLAYOUT_H
