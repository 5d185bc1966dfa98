// A faster form for a large kernel on very few channels.

#ifndef ARMEDGE_CONVERSION_RECIPES_GATHERTAPS_H
#define ARMEDGE_CONVERSION_RECIPES_GATHERTAPS_H

#include "Recipes/Filter.h"

namespace mlir::armedge {

/// The NPU takes as long for one input channel as for eight. So a first
/// convolution copies a block of neighbouring pixels into the channels, and a
/// second has a tap for each block. Declines unless that is chosen.
std::optional<EncodedValue> convolveGathered(TosaBuilder &tosa,
                                             const EncodedValue &input,
                                             const Filter &filter,
                                             const Encoding &to, Window window);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_GATHERTAPS_H
