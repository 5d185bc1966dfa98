// Puts patches back into an image, for every importer.

#ifndef ARMEDGE_IMPORT_LAYERS_PATCHES_H
#define ARMEDGE_IMPORT_LAYERS_PATCHES_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge {

/// Each list has an entry for each spatial axis.
struct PatchGrid {
  Shape image, kernel, stride, dilation, before, after;
};

/// From `[N, C * kernel, patches]` to `[N, C, image...]`. Where patches
/// overlap, they add up.
Value foldPatches(NodeBuilder &node, Value input, const PatchGrid &grid);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LAYERS_PATCHES_H
