// What the kernels share. A kernel works on tiles: runs of pixels with all
// their channels, which are held as int64 from the arithmetic to the store.

#ifndef ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_ARITHMETIC_ARITHMETIC_H
#define ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_ARITHMETIC_ARITHMETIC_H

#include "Arithmetic/TileLoops.h"
#include "Decode/Weights.h"
#include "Memory/Memory.h"

#include <functional>
#include <list>
#include <map>
#include <mutex>

namespace mlir::armedge::npu {

/// Decodes each weight stream once. Streams are told apart by their bytes,
/// since a DMA or a kernel may put any into any place. The cache is safe to use
/// from several threads at once.
class WeightCache {
public:
  /// The weights in the order in which the convolution reads them. They live as
  /// long as the cache.
  Expected<ArrayRef<int16_t>> get(const WeightLayout &layout,
                                  const Streams &streams);

private:
  struct Entry {
    explicit Entry(const WeightLayout &layout) : layout(layout) {}

    WeightLayout layout;
    std::mutex mutex;
    std::vector<int16_t> weights;
  };

  std::mutex mutex;
  std::map<SmallVector<uint64_t, 4>, std::list<Entry>> entries;
};

struct Tile {
  int64_t firstPixel, pixels;
  MutableArrayRef<int64_t> values;
};

/// The arithmetic of one kernel, ready to run on tiles, on several threads.
struct TileArithmetic {
  std::function<Error(const Tile &)> compute;
  /// Roughly, the simple operations for one pixel.
  int64_t workPerPixel = 0;
};

/// An input in memory, seen through the positions of `shape`.
class Operand {
public:
  Operand(const FeatureMap &map, const Size3 &shape, const Memory &memory)
      : addressing(Addressing::ofInput(map, shape)),
        region(memory.getSource(map)) {}

  template <typename T>
  void load(int64_t firstPixel, int64_t pixels, T *out) const {
    addressing.load(region, firstPixel, pixels, out);
  }

private:
  Addressing addressing;
  const uint8_t *region;
};

/// The first input of a kernel with a window: upscaled, less its zero point,
/// and padded. `T` is int16 or int64.
template <typename T>
struct Image {
  /// Each pixel takes `pixelStride` values, of which the last may be zeros.
  Image(const Kernel &kernel, const Memory &memory, T padding,
        int64_t pixelStride);

  /// The first tap of the window of an output's pixel.
  const T *getWindow(int64_t pixel) const {
    return &values[pixel / outputWidth * windowStrides[Y] +
                   pixel % outputWidth * windowStrides[X]];
  }

  std::vector<T> values;
  /// From a window's first tap to each of its taps.
  std::vector<int32_t> tapOffsets;
  int64_t outputWidth;
  Size2 windowStrides;
};

/// Fails unless all `values` fit a signed integer of `bits`.
Error checkFits(StringRef what, ArrayRef<int64_t> values, int bits);

/// Results beyond 62 bits saturate.
void applyScale(const Scale &scale, MutableArrayRef<int64_t> values);

Expected<TileArithmetic> prepareConvolution(const Kernel &kernel,
                                            const Convolution &work,
                                            const Memory &memory,
                                            WeightCache &cache);
TileArithmetic prepareMatMul(const Kernel &kernel, const Memory &memory);
TileArithmetic preparePooling(const Kernel &kernel, Pooling work,
                              const Memory &memory);
TileArithmetic prepareElementwise(const Kernel &kernel, const Elementwise &work,
                                  const Memory &memory);
TileArithmetic prepareResize(const Kernel &kernel, const Resize &work,
                             const Memory &memory);

/// From the sums of a tile to its codes: all of the output stage but the store.
Expected<std::function<Error(MutableArrayRef<int64_t>)>>
prepareOutputStage(const Kernel &kernel, const Memory &memory);

/// `kept` holds the accumulators between kernels.
Error runKernel(const Kernel &kernel, Memory &memory, WeightCache &cache,
                std::vector<int64_t> &kept);

} // namespace mlir::armedge::npu

#endif // ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_ARITHMETIC_ARITHMETIC_H
