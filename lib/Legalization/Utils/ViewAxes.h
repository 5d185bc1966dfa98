// Follows an axis through a reshape or a permute.

#ifndef ARMEDGE_LEGALIZATION_UTILS_VIEWAXES_H
#define ARMEDGE_LEGALIZATION_UTILS_VIEWAXES_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// Cut into so many equal `parts`, `axis` of the result of `view` has the same
/// elements in each as this axis of its input. Nothing if no axis has, or if
/// `view` is another op or null.
std::optional<int64_t> findAxisBeforeView(Operation *view, int64_t axis,
                                          int64_t parts);

/// The same from the input to the result.
std::optional<int64_t> findAxisAfterView(Operation *view, int64_t axis,
                                         int64_t parts);

} // namespace mlir::armedge

#endif // ARMEDGE_LEGALIZATION_UTILS_VIEWAXES_H
