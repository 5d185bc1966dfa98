// The bytes that an operation touches.

#ifndef ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_MEMORY_FOOTPRINT_H
#define ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_MEMORY_FOOTPRINT_H

#include "armedge/Execution/CommandStream/Commands.h"

namespace mlir::armedge::npu {

struct ByteRange {
  int64_t begin = 0, end = 0;
};

/// The positions from `begin` up to `end` on each axis of a feature map.
struct Box {
  Size3 begin{}, end{};
};

/// Runs of `length` bytes at `address + dot(index, strides)`.
struct StridedBytes {
  /// It stays exact for any stride that a register can hold.
  std::pair<__int128, __int128> getBounds() const;
  /// How many runs remain when neighbours are joined. Only for a piece whose
  /// bounds lie in a region.
  int64_t countRuns() const;

  int64_t address = 0, length = 0;
  Size3 counts{1, 1, 1}, strides{};
};

using Pieces = SmallVector<StridedBytes, 2>;

/// One piece for each tile, and more for bricks that `box` does not fill.
Pieces getPieces(const FeatureMap &map, const Box &box);
/// With indices, a side reaches all rows that they may name.
StridedBytes getPiece(const Dma &dma, const Dma::Side &side);

class Footprint {
public:
  Footprint() = default;
  Footprint(int region, ArrayRef<StridedBytes> pieces);

  /// The first byte that both have.
  std::optional<int64_t> findOverlap(const Footprint &other) const;

  int region = 0;
  /// In order, with gaps between them.
  SmallVector<ByteRange, 2> ranges;
  /// Whether the pieces reach some byte twice.
  bool repeats = false;
};

} // namespace mlir::armedge::npu

#endif // ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_MEMORY_FOOTPRINT_H
