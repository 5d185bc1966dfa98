// The kernels that sum products: convolutions and the matrix product.

#include "Arithmetic/Arithmetic.h"
#include "llvm/Support/xxhash.h"

namespace mlir::armedge::npu {

static constexpr int64_t kPanel = ProductBlock::kPanel;
/// The largest magnitude of a weight, which has 9 bits.
static constexpr int64_t kLargestWeight = 256;

/// From `[output][tap][input]` to `[panel][tap][pair][output][2]`.
static std::vector<int16_t> packPanels(ArrayRef<int16_t> weights,
                                       int64_t outputs, int64_t inputs) {
  int64_t taps = int64_t(weights.size()) / outputs / inputs;
  int64_t pairs = llvm::divideCeil(inputs, 2);
  std::vector<int16_t> packed(llvm::alignTo(outputs, kPanel) * taps * pairs *
                              2);
  const int16_t *from = weights.data();
  for (int64_t panel = 0; panel < outputs; panel += kPanel)
    for (int64_t tap = 0; tap < taps; ++tap)
      for (int64_t lane = 0; lane < std::min(kPanel, outputs - panel); ++lane) {
        const int16_t *row = from + ((panel + lane) * taps + tap) * inputs;
        int16_t *to =
            &packed[2 * ((panel * taps + tap * kPanel) * pairs + lane)];
        for (int64_t pair = 0; pair < inputs / 2; ++pair)
          std::copy_n(row + 2 * pair, 2, to + 2 * kPanel * pair);
        if (inputs % 2)
          to[kPanel * (inputs - 1)] = row[inputs - 1];
      }
  return packed;
}

/// From `[channel][tap]` to `[tap][channel]`.
static std::vector<int16_t> packDepthwise(ArrayRef<int16_t> weights,
                                          size_t channels) {
  size_t taps = weights.size() / channels;
  std::vector<int16_t> packed(weights.size());
  for (auto [index, weight] : llvm::enumerate(weights))
    packed[index % taps * channels + index / taps] = weight;
  return packed;
}

Expected<ArrayRef<int16_t>> WeightCache::get(const WeightLayout &layout,
                                             const Streams &streams) {
  SmallVector<uint64_t, 4> hashes;
  for (ArrayRef<uint8_t> stream : streams)
    hashes.push_back(llvm::xxh3_64bits(stream));
  std::unique_lock lock(mutex);
  std::list<Entry> &alike = entries[hashes];
  auto found = std::ranges::find(alike, layout, &Entry::layout);
  Entry &entry = found == alike.end() ? alike.emplace_back(layout) : *found;
  lock.unlock();

  std::scoped_lock entryLock(entry.mutex);
  if (entry.weights.empty()) {
    Expected<std::vector<int16_t>> weights = decodeWeights(layout, streams);
    if (!weights)
      return weights.takeError();
    entry.weights = layout.isDepthwise
                        ? packDepthwise(*weights, layout.outputs)
                        : packPanels(*weights, layout.outputs, layout.inputs);
  }
  return ArrayRef(entry.weights);
}

namespace {
/// Multiplies the windows of a kernel's input with panels of weights.
class Multiplier {
public:
  Multiplier(const Kernel &kernel, const Memory &memory)
      : outputs(kernel.shape[C]),
        image(kernel, memory, 0, llvm::alignTo(kernel.inputs[0].shape[C], 2)) {
    for (int32_t tap : image.tapOffsets)
      for (int32_t input = 0; input < kernel.inputs[0].shape[C]; input += 2)
        offsets.push_back(tap + input);
    int64_t largest = kernel.inputs[0].type.bytes == 1 ? 1 << 8 : 1 << 15;
    safePairs = INT32_MAX / (2 * largest * kLargestWeight);
  }

  /// The panels' vectors make a product far cheaper than a simple operation.
  int64_t getWorkPerPixel() const {
    return outputs * (1 + int64_t(offsets.size()) / 32);
  }

  void addProducts(ArrayRef<int16_t> weights, const Tile &tile) const;

private:
  int64_t outputs, safePairs;
  Image<int16_t> image;
  std::vector<int32_t> offsets;
};
} // namespace

void Multiplier::addProducts(ArrayRef<int16_t> weights,
                             const Tile &tile) const {
  constexpr int64_t kPixels = ProductBlock::kPixels;
  SmallVector<const int16_t *, 256> windows;
  for (int64_t pixel = 0; pixel < tile.pixels; ++pixel)
    windows.push_back(image.getWindow(tile.firstPixel + pixel));
  windows.resize(llvm::alignTo(tile.pixels, kPixels), windows.back());

  int64_t pairs = offsets.size();
  ProductBlock block;
  for (int64_t panel = 0; panel < outputs; panel += kPanel)
    for (int64_t pair = 0; pair < pairs; pair += safePairs) {
      block.offsets = &offsets[pair];
      block.weights = &weights[2 * (panel * pairs + pair * kPanel)];
      block.pairs = std::min(safePairs, pairs - pair);
      block.channels = std::min(kPanel, outputs - panel);
      for (int64_t pixel = 0; pixel < tile.pixels; pixel += kPixels) {
        std::copy_n(&windows[pixel], kPixels, block.pixels);
        TileLoops::get().addProducts(
            block, std::min(kPixels, tile.pixels - pixel), outputs,
            &tile.values[pixel * outputs + panel]);
      }
    }
}

static TileArithmetic prepareDepthwise(const Kernel &kernel,
                                       const Memory &memory,
                                       ArrayRef<int16_t> weights) {
  int64_t depth = kernel.shape[C];
  auto compute =
      [=, image = Image<int16_t>(kernel, memory, 0, depth)](const Tile &tile) {
        std::ranges::fill(tile.values, 0);
        for (int64_t pixel = 0; pixel < tile.pixels; ++pixel)
          TileLoops::get().addDepthwiseProducts(
              image.getWindow(tile.firstPixel + pixel), image.tapOffsets,
              weights.data(), tile.values.slice(pixel * depth, depth));
        return Error::success();
      };
  return {std::move(compute), int64_t(weights.size())};
}

Expected<TileArithmetic> prepareConvolution(const Kernel &kernel,
                                            const Convolution &work,
                                            const Memory &memory,
                                            WeightCache &cache) {
  Streams streams;
  for (const Span &span : work.streams)
    streams.push_back(memory.read(span));
  Expected<ArrayRef<int16_t>> weights = cache.get(work.layout, streams);
  if (!weights)
    return weights.takeError();
  if (work.layout.isDepthwise)
    return prepareDepthwise(kernel, memory, *weights);
  Multiplier multiplier(kernel, memory);
  int64_t workPerPixel = multiplier.getWorkPerPixel();
  auto compute = [multiplier = std::move(multiplier),
                  weights = *weights](const Tile &tile) {
    std::ranges::fill(tile.values, 0);
    multiplier.addProducts(weights, tile);
    return Error::success();
  };
  return TileArithmetic{std::move(compute), workPerPixel};
}

TileArithmetic prepareMatMul(const Kernel &kernel, const Memory &memory) {
  const FeatureMap &map = kernel.inputs[1];
  std::vector<int16_t> low(getVolume(map.shape)), high;
  Operand(map, map.shape, memory).load(0, map.shape[X], low.data());
  // A factor of 16 bits is two digits, each no larger than a weight.
  if (map.type.bytes == 2) {
    for (int16_t &value : low) {
      high.push_back(int16_t(value >> 8));
      value &= 0xff;
    }
    high = packPanels(high, map.shape[X], map.shape[C]);
  }
  low = packPanels(low, map.shape[X], map.shape[C]);

  Multiplier multiplier(kernel, memory);
  int64_t workPerPixel = multiplier.getWorkPerPixel();
  auto compute = [multiplier = std::move(multiplier), low = std::move(low),
                  high = std::move(high)](const Tile &tile) {
    std::ranges::fill(tile.values, 0);
    if (!high.empty()) {
      multiplier.addProducts(high, tile);
      for (int64_t &value : tile.values)
        value *= 256;
    }
    multiplier.addProducts(low, tile);
    return Error::success();
  };
  return {std::move(compute), workPerPixel};
}

} // namespace mlir::armedge::npu
