// Decides which side of a function's images lies along the NPU's rows.

#ifndef ARMEDGE_CONVERSION_TURNIMAGES_H
#define ARMEDGE_CONVERSION_TURNIMAGES_H

#include "armedge/Support/Target.h"
#include "mlir/IR/Block.h"

namespace mlir::armedge {

/// Whether the convolutions and pools of `body` are to run with H and W
/// exchanged. An NPU that takes pixels in pairs wastes a sixth of its time on a
/// width of 5, as in a spectrogram of a few coefficients. Only a network that
/// neither takes nor returns an image of several channels can be turned. This
/// is no alternative, since a large pool then rounds its axes in another order.
bool turnsImages(Block &body, const Target &target);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_TURNIMAGES_H
