#include "Memory/Footprint.h"

#include <gtest/gtest.h>

namespace mlir::armedge::npu {
namespace {

using Ranges = std::vector<std::pair<int64_t, int64_t>>;

Ranges listRanges(ArrayRef<StridedBytes> pieces) {
  Ranges ranges;
  Footprint footprint(kScratchRegion, pieces);
  for (auto [begin, end] : footprint.ranges)
    ranges.emplace_back(begin, end);
  return ranges;
}

TEST(Footprint, JoinsRunsThatTouch) {
  StridedBytes rows{100, 4, {2, 3, 1}, {20, 4, 0}};
  EXPECT_EQ(listRanges(rows), (Ranges{{100, 112}, {120, 132}}));
  EXPECT_EQ(rows.countRuns(), 2);
  EXPECT_FALSE(Footprint(kScratchRegion, rows).repeats);
}

TEST(Footprint, FollowsNegativeStrides) {
  StridedBytes reversed{32, 8, {3, 1, 1}, {-16, 0, 0}};
  EXPECT_EQ(listRanges(reversed), (Ranges{{0, 8}, {16, 24}, {32, 40}}));
  EXPECT_EQ(int64_t(reversed.getBounds().first), 0);
  EXPECT_EQ(int64_t(reversed.getBounds().second), 40);
}

TEST(Footprint, NoticesBytesThatAreReachedTwice) {
  // Of the starts 0, 4, 8 and 8, 12, 16, the third and fourth coincide.
  EXPECT_TRUE(
      Footprint(kScratchRegion, StridedBytes{0, 2, {2, 3, 1}, {8, 4, 0}})
          .repeats);
}

TEST(Footprint, InterleavedRunsDoNotOverlap) {
  auto getComb = [](int region, int64_t address) {
    return Footprint(region, StridedBytes{address, 4, {4, 1, 1}, {8, 0, 0}});
  };
  Footprint even = getComb(kScratchRegion, 0);
  EXPECT_FALSE(even.findOverlap(getComb(kScratchRegion, 4)));
  EXPECT_EQ(even.findOverlap(getComb(kScratchRegion, 5)), 8);
  EXPECT_FALSE(even.findOverlap(getComb(kFastRegion, 0)));
}

TEST(Footprint, LeavesOutTheUnusedPartOfABrick) {
  // Two pixels of 20 channels take two full bricks, and 4 bytes of two more.
  FeatureMap map{.shape = {1, 2, 20},
                 .isBricked = true,
                 .strides = {64, 16, 32},
                 .leftWidth = 2};
  EXPECT_EQ(listRanges(getPieces(map, {{}, map.shape})),
            (Ranges{{0, 36}, {48, 52}}));
}

TEST(Footprint, WrapsAroundARollingBuffer) {
  // The first row lies at the buffer's end, and the others at its start.
  FeatureMap map{.shape = {3, 2, 8},
                 .strides = {16, 8, 0},
                 .bases = {48, 0, 0, 0},
                 .leftWidth = 2};
  EXPECT_EQ(listRanges(getPieces(map, {{}, map.shape})),
            (Ranges{{0, 32}, {48, 64}}));
}

} // namespace
} // namespace mlir::armedge::npu
