// Takes each tile from the arithmetic through the accumulators into memory.

#include "Arithmetic/Arithmetic.h"
#include "llvm/Support/Parallel.h"

#include <mutex>

namespace mlir::armedge::npu {

/// Few enough values for the cache, and enough to repay a pass over weights.
static constexpr int64_t kTileValues = 2048, kLeastMixedPixels = 32;
/// Enough simple operations to be worth a thread's task.
static constexpr int64_t kTaskWork = 1 << 16;

static Expected<TileArithmetic>
prepare(const Kernel &kernel, const Memory &memory, WeightCache &cache) {
  if (const auto *work = std::get_if<Convolution>(&kernel.work))
    return prepareConvolution(kernel, *work, memory, cache);
  if (const auto *work = std::get_if<Pooling>(&kernel.work))
    return preparePooling(kernel, *work, memory);
  if (const auto *work = std::get_if<Elementwise>(&kernel.work))
    return prepareElementwise(kernel, *work, memory);
  if (const auto *work = std::get_if<Resize>(&kernel.work))
    return prepareResize(kernel, *work, memory);
  return prepareMatMul(kernel, memory);
}

/// Joins the results of a tile with what the accumulators held before.
static void joinStart(const Kernel &kernel, ArrayRef<int64_t> start,
                      MutableArrayRef<int64_t> values) {
  const auto *pooling = std::get_if<Pooling>(&kernel.work);
  for (auto [value, before] : llvm::zip(values, start)) {
    if (pooling && *pooling == Pooling::Max)
      value = std::max(value, before);
    else if (pooling && *pooling == Pooling::Min)
      value = std::min(value, before);
    else
      value += before;
  }
}

/// Returns the error of the first tile that has one, whichever thread ran it.
static Error forEachTile(const Kernel &kernel, int64_t workPerPixel,
                         function_ref<Error(const Tile &)> body) {
  int64_t pixels = kernel.shape[Y] * kernel.shape[X], depth = kernel.shape[C];
  int64_t tilePixels = std::max(kTileValues / depth,
                                kernel.mixesChannels() ? kLeastMixedPixels : 1);
  tilePixels = std::min(tilePixels, pixels);
  int64_t taskPixels =
      llvm::alignTo(1 + kTaskWork / (workPerPixel + 4 * depth), tilePixels);
  std::mutex mutex;
  std::optional<std::pair<size_t, Error>> first;
  auto runTask = [&](size_t task) {
    SmallVector<int64_t, kTileValues> values;
    int64_t end = std::min(int64_t(task + 1) * taskPixels, pixels);
    for (int64_t at = int64_t(task) * taskPixels; at < end; at += tilePixels) {
      int64_t count = std::min(tilePixels, end - at);
      values.resize_for_overwrite(count * depth);
      if (Error error = body({at, count, values})) {
        std::scoped_lock lock(mutex);
        if (first && first->first < task)
          return llvm::consumeError(std::move(error));
        if (first)
          llvm::consumeError(std::move(first->second));
        first.emplace(task, std::move(error));
        return;
      }
    }
  };
  if (pixels <= taskPixels)
    runTask(0);
  else
    llvm::parallelFor(0, llvm::divideCeil(pixels, taskPixels), runTask);
  return first ? std::move(first->second) : Error::success();
}

Error runKernel(const Kernel &kernel, Memory &memory, WeightCache &cache,
                std::vector<int64_t> &kept) {
  Expected<TileArithmetic> arithmetic = prepare(kernel, memory, cache);
  if (!arithmetic)
    return arithmetic.takeError();
  const Accumulator &accumulator = kernel.accumulator;
  bool keeps = kernel.output.storage == FeatureMap::Storage::None;
  if (keeps || accumulator.start == Accumulator::Start::SecondInput)
    kept.resize(getVolume(kernel.shape));
  if (accumulator.start == Accumulator::Start::SecondInput) {
    Operand(kernel.inputs[1], kernel.shape, memory)
        .load(0, kernel.shape[Y] * kernel.shape[X], kept.data());
    if (Error error = checkFits("an accumulator", kept, accumulator.bits))
      return error;
  }

  auto accumulate = [&](const Tile &tile) -> Error {
    if (Error error = arithmetic->compute(tile))
      return error;
    size_t first = tile.firstPixel * kernel.shape[C];
    if (accumulator.start != Accumulator::Start::Zero)
      joinStart(kernel, ArrayRef(kept).drop_front(first), tile.values);
    if (keeps)
      llvm::copy(tile.values, &kept[first]);
    return accumulator.bits
               ? checkFits("an accumulator", tile.values, accumulator.bits)
               : Error::success();
  };
  if (keeps)
    return forEachTile(kernel, arithmetic->workPerPixel, accumulate);

  auto finish = prepareOutputStage(kernel, memory);
  if (!finish)
    return finish.takeError();
  Addressing output = Addressing::ofOutput(kernel);
  return memory.fill(kernel.output, [&](uint8_t *region) {
    return forEachTile(kernel, arithmetic->workPerPixel,
                       [&](const Tile &tile) -> Error {
                         if (Error error = accumulate(tile))
                           return error;
                         if (Error error = (*finish)(tile.values))
                           return error;
                         output.store(region, tile.firstPixel, tile.pixels,
                                      tile.values.data());
                         return Error::success();
                       });
  });
}

} // namespace mlir::armedge::npu
