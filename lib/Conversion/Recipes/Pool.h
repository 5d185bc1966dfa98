// Maxima and sums of windows, along any number of axes.

#ifndef ARMEDGE_CONVERSION_RECIPES_POOL_H
#define ARMEDGE_CONVERSION_RECIPES_POOL_H

#include "Recipes/Window.h"

namespace mlir::armedge {

/// Up to this length, a window over a whole axis is fastest in one op, with the
/// channels spread over several pixels.
inline constexpr int64_t kMaxSpreadKernel = 64;

/// Windows of one size along an axis, at even distances.
struct WindowRun {
  /// Where the first starts; negative if in the padding.
  int64_t first = 0;
  int64_t count = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  /// A sum is multiplied by this.
  double factor = 1;
};

/// All the windows of one axis, in order.
using WindowRuns = SmallVector<WindowRun, 1>;

/// Adds the single `window`, to the last run if it continues that.
void appendWindow(WindowRuns &runs, const WindowRun &window);

/// The input is `[N, spatial..., C]`, and `axes` are the spatial ones. Padding
/// takes no part in a maximum, and adds nothing to a sum. For a maximum, `to`
/// is the input's encoding; for a sum, it is float, int8 or int16. Sums along
/// the first axes are held in int16.
EncodedValue pool(TosaBuilder &tosa, EncodedValue tensor, PoolKind kind,
                  ArrayRef<WindowRuns> axes, const Encoding &to);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_POOL_H
