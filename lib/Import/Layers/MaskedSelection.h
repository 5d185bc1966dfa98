// `x[mask]` has a size that depends on the data. Where its elements only go
// back through the same mask, all of `x` is computed and the mask chooses.

#ifndef ARMEDGE_IMPORT_LAYERS_MASKEDSELECTION_H
#define ARMEDGE_IMPORT_LAYERS_MASKEDSELECTION_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge {

/// The elements of `input` where `mask` holds, which covers the axes from
/// `axis` on. It is an opaque op, and so an error if anything goes on using it.
Value selectByMask(NodeBuilder &node, Value input, Value mask, int64_t axis,
                   StringRef target);

/// If `values` are computed place by place from what `mask` selects: the same
/// for all places, or else null. `trailing` axes follow those of the mask.
Value computeAtAllPlaces(NodeBuilder &node, Value values, Value mask,
                         int64_t trailing);

/// Erases the assertions about selections that nothing else needs, and those.
void eraseUnusedSelections(Operation *root);

/// The mask, if `indices` are all the results of its `torch.where`, in order.
/// Otherwise null.
Value findMaskOfPlaces(ArrayRef<Value> indices);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LAYERS_MASKEDSELECTION_H
