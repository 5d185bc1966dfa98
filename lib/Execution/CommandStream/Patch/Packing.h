// Lays out uncompressed streams of weights, and finds the copies that fill
// them.

#ifndef ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_PATCH_PACKING_H
#define ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_PATCH_PACKING_H

#include "armedge/Execution/CommandStream/RuntimeWeights.h"

#include <map>

namespace mlir::armedge::npu {

/// One kernel, which reads `input` through the table of `encodeWeight`.
struct PackingCopy {
  FeatureMap input, output;
};

/// Appends the constant parts of streams to a program's constants, each once.
class FramePool {
public:
  explicit FramePool(std::string &constants) : constants(constants) {}

  /// The address of the weights that `encodeWeight` turns into `bytes`.
  int64_t place(StringRef bytes);

private:
  std::string &constants;
  std::map<std::string, int64_t> addresses;
};

class Packing {
public:
  /// The tiles begin at `tiles`, and the streams at `streams`.
  Packing(const Span &tiles, const Span &streams, const TileStrides &strides,
          FramePool &frames)
      : tiles(tiles), streams(streams), strides(strides), frames(frames),
        end(streams.offset) {}

  /// The stream of one core, for the outputs of `matrix` from `firstOutput` on.
  Span addStream(const WeightLayout &layout, int core, int64_t matrix,
                 int64_t firstOutput);

  /// Whether all that was added lies within the tiles and the streams.
  bool fits() const;

  /// Each list overwrites some bytes of those before it.
  std::vector<std::vector<PackingCopy>> listCopies() const;

private:
  struct Move {
    int64_t source, target, length;
  };
  /// By the address of the tile to which each belongs.
  using Moves = std::map<int64_t, Move>;

  void addSlices(ArrayRef<int64_t> sources);
  PackingCopy takeLargestCopy(Moves &moves, int sourceRegion) const;

  Span tiles, streams;
  TileStrides strides;
  FramePool &frames;
  int64_t end;
  /// These are the same for all streams of a product.
  int64_t tileBytes = 0, runsPerBlock = 0;
  Moves weights, headers, endings, firstWeights;
};

} // namespace mlir::armedge::npu

#endif // ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_PATCH_PACKING_H
