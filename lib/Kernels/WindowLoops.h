// The hot loops of convolutions and pools, built for each instruction set and
// chosen at run time.

#ifndef ARMEDGE_KERNELS_WINDOWLOOPS_H
#define ARMEDGE_KERNELS_WINDOWLOOPS_H

#include "WindowLayout.h"
#include "llvm/Support/MathExtras.h"

namespace mlir::armedge {

/// Windows of an arranged image. Tap `t` of window `i` of a run is at
/// `image[run.arranged + i + taps[t]]`, and its result at `run.plain + i`.
struct WindowBlock {
  /// May be read for up to a vector's length beyond the last tap.
  const float *image;
  ArrayRef<int64_t> taps;
  /// Ascending, and no longer than a vector each.
  ArrayRef<WindowLayout::Run> runs;
};

/// Each filter has a weight for every tap, and a result for every window.
struct Filters {
  int64_t count;
  const float *weights;
  int64_t weightStride;
  /// Null if there are none.
  const float *biases;
  float *results;
  int64_t resultStride;
  /// Whether the results are added to. The runs must then not overlap.
  bool accumulates = false;
};

/// Rounds `size` floats up to an odd number of cache lines, so that what lies
/// this far apart does not compete for the same places in the cache.
inline int64_t getCacheSpacing(int64_t size) {
  constexpr int64_t kLine = 16;
  return llvm::alignTo(size, kLine) | kLine;
}

struct WindowLoops {
  static const WindowLoops &get();

  /// Cuts `runs` to the length of a vector. The last piece of each overlaps the
  /// one before it, rather than fall short.
  std::vector<WindowLayout::Run> cut(ArrayRef<WindowLayout::Run> runs) const;

  /// Returns the taps of a run whose `count` vectors follow one another.
  std::vector<int64_t> getPackedTaps(int64_t count) const;

  /// The floats in a vector.
  int64_t lanes;
  /// `convolve` is fastest with a multiple of this many runs.
  int64_t runsAtOnce;

  /// `arranged[run.arranged + i] = image[run.plain + i * stride]`.
  void (*arrange)(const float *image, ArrayRef<WindowLayout::Run> runs,
                  int64_t stride, float *arranged);

  /// Both may write a whole vector for a shorter run.
  void (*sum)(const WindowBlock &windows, const float *weights, float bias,
              float *out);
  void (*max)(const WindowBlock &windows, float *out);

  /// As `sum` for each filter, but writes nothing beyond a run. This is a
  /// matrix product that neither unfolds the windows nor packs the weights.
  void (*convolve)(const WindowBlock &windows, const Filters &filters);
};

} // namespace mlir::armedge

#endif // ARMEDGE_KERNELS_WINDOWLOOPS_H
