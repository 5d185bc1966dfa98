// How the floats that a model takes follow from a camera's pixels.

#ifndef ARMEDGE_SUPPORT_PIXELSCALING_H
#define ARMEDGE_SUPPORT_PIXELSCALING_H

#include "armedge/Support/HostTensor.h"

#include <vector>

namespace mlir::armedge {

/// The model takes `(pixel / 255 - mean) / std`. Both lists have one entry for
/// each position along `axis`, or one for all.
struct PixelScaling {
  static constexpr double kWhite = 255;

  bool fits(ArrayRef<int64_t> shape) const;

  /// How many elements in a row share an entry, in a tensor of `shape`.
  int64_t getStride(ArrayRef<int64_t> shape) const {
    return countElements(shape.drop_front(axis + 1));
  }

  /// Neither of these rounds or saturates.
  double toPixel(double value, size_t channel) const {
    return (value * stds[channel] + means[channel]) * kWhite;
  }
  double fromPixel(double pixel, size_t channel) const {
    return (pixel / kWhite - means[channel]) / stds[channel];
  }

  /// The nearest uint8 pixels.
  HostTensor toPixels(const HostTensor &values) const;

  /// Such as "mean [0.5] and std [0.25]".
  std::string describe() const;

  int64_t axis = 0;
  std::vector<double> means, stds;
};

} // namespace mlir::armedge

#endif // ARMEDGE_SUPPORT_PIXELSCALING_H
