// Reads an image at coordinates that a tensor gives.

#ifndef ARMEDGE_IMPORT_LAYERS_SAMPLING_H
#define ARMEDGE_IMPORT_LAYERS_SAMPLING_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge {

struct GridSampling {
  /// Both are numbered as in ATen.
  enum class Mode { Linear, Nearest, Cubic };
  enum class Padding { Zeros, Border, Reflection };

  Mode mode = Mode::Linear;
  Padding padding = Padding::Zeros;
  bool alignsCorners = false;
  /// Whether no inference and no training changes the grid.
  bool hasFixedGrid = false;
};

/// As `F.grid_sample`, in any number of dimensions.
Value gridSample(NodeBuilder &node, Value input, Value grid,
                 const GridSampling &how);

/// As `F.affine_grid`. `size` is that of the spatial axes.
Value affineGrid(NodeBuilder &node, Value theta, ArrayRef<int64_t> size,
                 bool alignsCorners);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LAYERS_SAMPLING_H
