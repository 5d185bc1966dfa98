// Reads an image at coordinates that are known, by linear layers.

#ifndef ARMEDGE_IMPORT_LAYERS_FIXEDSAMPLING_H
#define ARMEDGE_IMPORT_LAYERS_FIXEDSAMPLING_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge {

/// One of the neighbours along an axis that each point reads. Both tensors have
/// the shape `[N, points...]`.
struct FixedTap {
  /// Of int32, all within the axis.
  HostTensor positions;
  /// Of float32.
  HostTensor weights;
};

/// `taps` has a list for each spatial axis of `input`. Returns null if the
/// weights would be too many.
Value sampleAtFixedTaps(NodeBuilder &node, Value input,
                        ArrayRef<SmallVector<FixedTap>> taps);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LAYERS_FIXEDSAMPLING_H
