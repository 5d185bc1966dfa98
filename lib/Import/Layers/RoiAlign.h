// Pools boxes of an image to one size, by samples between its pixels.

#ifndef ARMEDGE_IMPORT_LAYERS_ROIALIGN_H
#define ARMEDGE_IMPORT_LAYERS_ROIALIGN_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge {

struct RoiAlignment {
  int64_t height;
  int64_t width;
  /// From the boxes' units to pixels.
  double scale = 1;
  /// The samples of a bin along each axis. Below 1, one for each pixel.
  int64_t samples = 0;
  /// Whether a pixel's centre is at half a pixel: ONNX's `half_pixel`.
  bool isAligned = false;
  /// ONNX's `max`: the largest of the weighted pixels around all samples.
  bool takesMaximum = false;
};

/// `boxes` has a row of x1, y1, x2 and y2 for each of the integers `images`.
Value roiAlign(NodeBuilder &node, Value input, Value boxes, Value images,
               const RoiAlignment &how);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LAYERS_ROIALIGN_H
