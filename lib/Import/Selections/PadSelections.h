// Gives a fixed size to what `torchvision.ops.nms` keeps.

#ifndef ARMEDGE_IMPORT_SELECTIONS_PADSELECTIONS_H
#define ARMEDGE_IMPORT_SELECTIONS_PADSELECTIONS_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// In a graph with a suppression, replaces each tensor whose length the data
/// decide by one of the largest length that it can have. Those that boolean
/// masks pick count too. An output is padded with zeros, or if it holds signed
/// integers with -1. The first op that cannot work so becomes opaque instead.
void padSelections(Block &body);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_SELECTIONS_PADSELECTIONS_H
