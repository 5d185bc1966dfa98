// What is judged of a model that ends in a selection.

#ifndef ARMEDGE_DRIVER_HEAD_H
#define ARMEDGE_DRIVER_HEAD_H

#include "armedge/Pipelines/Pipelines.h"

namespace mlir::armedge {

/// The least noise reorders a detector's rows, so that comparing them tells
/// nothing. In the head of `source`, each such output holds the real tensors
/// that its tail reads instead. There is none if no output would change.
std::optional<OwnedModule> findHead(const OwnedModule &source,
                                    const CompileSpec &spec);

} // namespace mlir::armedge

#endif // ARMEDGE_DRIVER_HEAD_H
