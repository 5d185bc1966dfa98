// Resizes floats in the shape `[N, C, spatial...]`, as `F.interpolate` does.

#ifndef ARMEDGE_KERNELS_INTERPOLATION_H
#define ARMEDGE_KERNELS_INTERPOLATION_H

#include "armedge/Support/HostTensor.h"

namespace mlir::armedge {

/// The same number of positions and weights for each position of the result.
struct AxisTaps {
  std::vector<int64_t> positions;
  std::vector<float> weights;
};

/// Keys' cubic convolution kernel, for a distance of up to 2.
float weighCubically(float distance, float slope);

/// Sizes and axes are the spatial ones.
struct Interpolation {
  enum class Mode { Nearest, NearestExact, Linear, Cubic };

  AxisTaps getTaps(int64_t axis) const;
  HostTensor apply(const HostTensor &input) const;

  Mode mode;
  ArrayRef<int64_t> inputSize;
  ArrayRef<int64_t> resultSize;
  /// Empty if the ratios of the sizes serve.
  ArrayRef<double> scales;
  bool alignCorners;
};

} // namespace mlir::armedge

#endif // ARMEDGE_KERNELS_INTERPOLATION_H
