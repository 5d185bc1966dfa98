// Decides which arrays feed which input.

#ifndef ARMEDGE_LIB_DATA_ASSIGNARRAYS_H
#define ARMEDGE_LIB_DATA_ASSIGNARRAYS_H

#include "ArrayStore.h"
#include "armedge/Data/Samples.h"

namespace mlir::armedge {

/// For each input, the arrays that hold its samples one after the other.
using Assignment = SmallVector<std::vector<std::string>>;

/// `mayBeSamples` tells whether an array's shape would fit the first input. It
/// is an error to leave out such an array, unless the names leave no doubt.
Expected<Assignment> assignArrays(const ArrayStore &store,
                                  ArrayRef<InputSignature> inputs,
                                  function_ref<bool(StringRef)> mayBeSamples);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_DATA_ASSIGNARRAYS_H
