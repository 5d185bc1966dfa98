// Resizes by any rule, for the formats that have more than PyTorch's.

#ifndef ARMEDGE_IMPORT_LAYERS_RESAMPLE_H
#define ARMEDGE_IMPORT_LAYERS_RESAMPLE_H

#include "Core/NodeBuilder.h"
#include "armedge/Kernels/Interpolation.h"

namespace mlir::armedge {

/// How one axis is resized.
struct ResampledAxis {
  int64_t axis;
  int64_t size;
  /// The ratio by which coordinates are mapped.
  double scale;
  AxisTaps taps;
};

/// Builds an `armedge.resize` if one has the same taps, and else a gather or a
/// linear layer for each axis. `axes` ascend, and the shape is static.
Value resample(NodeBuilder &node, Value input, ArrayRef<ResampledAxis> axes);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LAYERS_RESAMPLE_H
