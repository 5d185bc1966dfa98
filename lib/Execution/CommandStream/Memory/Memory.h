// The memory of one inference, and the elements of feature maps in it. Nothing
// here checks bounds, since `checkHazards` has.

#ifndef ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_MEMORY_MEMORY_H
#define ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_MEMORY_MEMORY_H

#include "armedge/Execution/CommandStream/Commands.h"

namespace mlir::armedge::npu {

using RegionSizes = std::array<int64_t, kTableRegion + 1>;

/// The addresses of a map's elements, by the positions of a kernel. Pixels are
/// numbered in reading order.
struct Addressing {
  /// Repeats the axes of size 1 to fill `shape`.
  static Addressing ofInput(const FeatureMap &map, const Size3 &shape);
  /// Undoes the transposition and the reversal.
  static Addressing ofOutput(const Kernel &kernel);

  bool hasSameAddresses(const Addressing &other) const;

  /// Reads all channels of `count` pixels, less the zero point.
  void load(const uint8_t *region, int64_t first, int64_t count,
            int16_t *out) const;
  void load(const uint8_t *region, int64_t first, int64_t count,
            int64_t *out) const;
  /// Keeps the low bits of each value.
  void store(uint8_t *region, int64_t first, int64_t count,
             const int64_t *values) const;

  const FeatureMap *map;
  /// An element's address is the sum of its pixel's and its channel's.
  std::vector<int64_t> pixels, channels;
  /// So many channels lie side by side, but for the last.
  int64_t run = 1;
  bool isDense = false;

private:
  explicit Addressing(const FeatureMap &map) : map(&map) {}

  void findRuns();
};

class Memory {
public:
  Memory(const RegionSizes &sizes, StringRef constants);

  ArrayRef<uint8_t> read(const Span &span) const {
    return {getRegion(span.region) + span.offset, size_t(span.size)};
  }
  void write(const Span &span, StringRef bytes);
  Error copy(const Dma &dma);

  /// The region or chaining buffer of an input.
  const uint8_t *getSource(const FeatureMap &map) const;
  /// Calls `write` with the region or chaining buffer of an output.
  Error fill(const FeatureMap &map, function_ref<Error(uint8_t *)> write);

private:
  const uint8_t *getRegion(int region) const;

  StringRef constants;
  std::array<std::vector<uint8_t>, kTableRegion + 1> regions;
  std::array<std::vector<uint8_t>, kExternalRegions> chainingBuffers;
};

} // namespace mlir::armedge::npu

#endif // ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_MEMORY_MEMORY_H
