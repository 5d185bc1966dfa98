// Divides a group of observers where one scale would serve it badly.

#ifndef ARMEDGE_QUANTIZATION_RANGES_SPLITTING_H
#define ARMEDGE_QUANTIZATION_RANGES_SPLITTING_H

#include "Ranges/RangeChooser.h"

namespace mlir::armedge {

/// A rescale costs a pass over the tensor, so only a part that one scale would
/// flatten, and that has readers of its own, gets one.
std::vector<ObserverGroup> splitGroup(ObserverGroup group,
                                      const RangeChooser &chooser);

/// Makes the first of `group` the root of the others.
void nameRoot(ArrayRef<ObserveOp> group);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_RANGES_SPLITTING_H
