#include "Core/Layout.h"

#include <gtest/gtest.h>

namespace mlir::armedge {
namespace {

using Offsets = std::vector<int64_t>;

/// Returns where each element lies in storage, in the tensor's row-major order.
Offsets listOffsets(const Layout &layout) {
  Offsets offsets{0};
  for (Layout::Loop loop : layout.getLoops()) {
    Offsets inner;
    for (int64_t outer : offsets)
      for (int64_t i = 0; i < loop.size; ++i)
        inner.push_back(outer + i * loop.stride);
    offsets = inner;
  }
  return offsets;
}

TEST(Layout, ChannelsLastInterleavesTheChannels) {
  Layout layout = Layout::of({1, 2, 2, 3}, {0, 2, 3, 1});
  EXPECT_EQ(listOffsets(layout),
            (Offsets{0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11}));
  // The height and the width are neighbours in both orders, so they merge.
  EXPECT_EQ(layout.getLoops().size(), 2U);
  EXPECT_EQ(layout.getStorageOrder({1, 2, 2, 3}), (Shape{0, 2, 3, 1}));
}

TEST(Layout, MovingAnAxisOfSizeOneMovesNoData) {
  EXPECT_TRUE(Layout::of({1, 8, 1, 1}, {0, 2, 3, 1}).isRowMajor());
  EXPECT_FALSE(Layout::of({1, 8, 2, 1}, {0, 2, 3, 1}).isRowMajor());
}

TEST(Layout, APermuteReadsTheSameStorage) {
  std::optional<Layout> transposed =
      Layout::of({2, 3}, {0, 1}).permuted({2, 3}, {1, 0});
  ASSERT_TRUE(transposed);
  EXPECT_EQ(listOffsets(*transposed), (Offsets{0, 3, 1, 4, 2, 5}));

  std::optional<Layout> restored = transposed->permuted({3, 2}, {1, 0});
  ASSERT_TRUE(restored);
  EXPECT_TRUE(restored->isRowMajor());
}

TEST(Layout, AChannelShuffleNeedsNoNewStorage) {
  // Six channels of two pixels, stored last, are seen as two groups of three.
  std::optional<Layout> shuffled =
      Layout::of({6, 2}, {1, 0}).permuted({2, 3, 2}, {1, 0, 2});
  ASSERT_TRUE(shuffled);
  EXPECT_EQ(listOffsets(*shuffled),
            (Offsets{0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11}));
}

TEST(Layout, AReshapeAcrossLoopsCannotBePermuted) {
  Layout transposed = Layout::of({2, 3}, {1, 0});
  EXPECT_FALSE(transposed.split({3, 2}));
  EXPECT_FALSE(transposed.permuted({3, 2}, {1, 0}));
  EXPECT_EQ(transposed.getStorageOrder({3, 2}), (Shape{0, 1}));
}

TEST(Layout, OrdersCompose) {
  EXPECT_EQ(getChannelsLastOrder(5), (Shape{0, 2, 3, 4, 1}));
  EXPECT_EQ(withAxesLast({3, 1, 0, 2}, {0, 3}), (Shape{1, 2, 3, 0}));
  EXPECT_EQ(getReordering({0, 2, 3, 1}, {0, 1, 2, 3}), (Shape{0, 3, 1, 2}));
}

} // namespace
} // namespace mlir::armedge
