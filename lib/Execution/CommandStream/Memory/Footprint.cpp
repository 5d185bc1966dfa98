#include "Memory/Footprint.h"

namespace mlir::armedge::npu {

std::pair<__int128, __int128> StridedBytes::getBounds() const {
  __int128 begin = address, end = begin + length;
  for (auto [count, stride] : llvm::zip(counts, strides))
    (stride < 0 ? begin : end) += __int128(count - 1) * stride;
  return {begin, end};
}

Pieces getPieces(const FeatureMap &map, const Box &box) {
  Pieces pieces;
  auto addTile = [&](int64_t top, int64_t bottom, int64_t left, int64_t right) {
    for (int64_t c = box.begin[C];
         top < bottom && left < right && c < box.end[C];) {
      constexpr int64_t kBrick = FeatureMap::kBrickDepth;
      int64_t run = box.end[C] - c, bricks = 1;
      if (map.isBricked && c % kBrick + run > kBrick) {
        bricks = c % kBrick ? 1 : run / kBrick;
        run = kBrick - c % kBrick;
      }
      pieces.push_back(
          {map.getPixelAddress(top, left) + map.getChannelOffset(c),
           run * map.type.bytes,
           {bottom - top, right - left, bricks},
           map.strides});
      c += run * bricks;
    }
  };
  int64_t middle = std::clamp(map.leftWidth, box.begin[X], box.end[X]);
  for (int side : {0, 1}) {
    int64_t left = side ? middle : box.begin[X];
    int64_t right = side ? box.end[X] : middle;
    int64_t row = std::clamp(map.upperHeights[side], box.begin[Y], box.end[Y]);
    addTile(box.begin[Y], row, left, right);
    addTile(row, box.end[Y], left, right);
  }
  return pieces;
}

StridedBytes getPiece(const Dma &dma, const Dma::Side &side) {
  return {side.address,
          dma.length,
          {dma.planes, side.isIndexed ? dma.indices->largest + 1 : dma.rows, 1},
          {side.planeStride, side.rowStride, 0}};
}

namespace {
/// The runs of a piece, as few and as well ordered as its strides allow.
struct JoinedRuns {
  struct Step {
    int64_t stride, count;
  };

  explicit JoinedRuns(const StridedBytes &piece);

  int64_t address, length;
  std::array<Step, 3> steps;
  /// Whether some that were joined lay on one another.
  bool repeats = false;
};
} // namespace

JoinedRuns::JoinedRuns(const StridedBytes &piece)
    : address(piece.address), length(piece.length) {
  for (auto [step, count, stride] :
       llvm::zip(steps, piece.counts, piece.strides)) {
    address += std::min<int64_t>(stride, 0) * (count - 1);
    step = {std::abs(stride), count};
  }
  std::ranges::sort(steps, {}, &Step::stride);
  for (Step &step : steps)
    if (step.count > 1 && step.stride <= length) {
      repeats |= step.stride < length;
      length += step.stride * (std::exchange(step.count, 1) - 1);
    }
}

int64_t StridedBytes::countRuns() const {
  auto [inner, middle, outer] = JoinedRuns(*this).steps;
  return inner.count * middle.count * outer.count;
}

/// Returns whether it saw that some runs repeat.
static bool appendRuns(const StridedBytes &piece,
                       SmallVectorImpl<ByteRange> &ranges) {
  auto [address, length, steps, repeats] = JoinedRuns(piece);
  for (int64_t outer = 0; outer < steps[2].count; ++outer)
    for (int64_t middle = 0; middle < steps[1].count; ++middle)
      for (int64_t inner = 0; inner < steps[0].count; ++inner) {
        int64_t begin = address + outer * steps[2].stride +
                        middle * steps[1].stride + inner * steps[0].stride;
        ranges.push_back({begin, begin + length});
      }
  return repeats;
}

Footprint::Footprint(int region, ArrayRef<StridedBytes> pieces)
    : region(region) {
  auto isBefore = [](ByteRange a, ByteRange b) { return a.begin < b.begin; };
  for (const StridedBytes &piece : pieces) {
    if (piece.length == 0)
      continue;
    size_t known = ranges.size();
    repeats |= appendRuns(piece, ranges);
    ByteRange *added = ranges.begin() + known;
    if (!std::is_sorted(added, ranges.end(), isBefore))
      std::sort(added, ranges.end(), isBefore);
    std::inplace_merge(ranges.begin(), added, ranges.end(), isBefore);
  }
  size_t count = 0;
  for (ByteRange range : ranges) {
    if (count == 0 || ranges[count - 1].end < range.begin) {
      ranges[count++] = range;
      continue;
    }
    repeats |= range.begin < ranges[count - 1].end;
    ranges[count - 1].end = std::max(ranges[count - 1].end, range.end);
  }
  ranges.truncate(count);
}

std::optional<int64_t> Footprint::findOverlap(const Footprint &other) const {
  if (region != other.region || ranges.empty() || other.ranges.empty() ||
      ranges.back().end <= other.ranges.front().begin ||
      other.ranges.back().end <= ranges.front().begin)
    return std::nullopt;
  for (const ByteRange *mine = ranges.begin(), *theirs = other.ranges.begin();
       mine != ranges.end() && theirs != other.ranges.end();) {
    int64_t first = std::max(mine->begin, theirs->begin);
    if (first < std::min(mine->end, theirs->end))
      return first;
    ++(mine->end < theirs->end ? mine : theirs);
  }
  return std::nullopt;
}

} // namespace mlir::armedge::npu
