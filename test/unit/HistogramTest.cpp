#include "Ranges/ErrorModel.h"
#include <gtest/gtest.h>

namespace mlir::armedge {

namespace {

TEST(Histogram, BinsAreSortedAndNearTheirValues) {
  Histogram histogram;
  histogram.add({100, -3, 0, 0.01F, 100});
  std::vector<Histogram::Bin> bins = histogram.getBins();
  ASSERT_EQ(bins.size(), 3);
  for (auto [bin, value, count] :
       llvm::zip(bins, std::array{-3.0, 0.01, 100.0}, std::array{1, 1, 2})) {
    EXPECT_NEAR(bin.value, value, std::abs(value) / 64);
    EXPECT_EQ(bin.count, count);
  }
  EXPECT_EQ(histogram.getRange(), (Range{-3, 100}));
  EXPECT_EQ(histogram.getCount(), 5);
  EXPECT_FALSE(histogram.hasOnlyWholeNumbers());
}

TEST(Histogram, TheOrderOfSamplesDoesNotMatter) {
  std::vector<std::vector<float>> samples{{1e-9, 2}, {-5e8, 2}, {7, 3e12}};
  Histogram forward, backward;
  for (size_t index : llvm::seq(samples.size())) {
    forward.add(samples[index]);
    backward.add(samples[samples.size() - 1 - index]);
  }
  ASSERT_EQ(forward.getBins().size(), 5);
  EXPECT_TRUE(llvm::equal(forward.getBins(), backward.getBins(),
                          [](Histogram::Bin left, Histogram::Bin right) {
                            return left.value == right.value &&
                                   left.count == right.count;
                          }));
}

TEST(Histogram, InfinitiesStayOutOfTheRange) {
  Histogram histogram;
  histogram.add({2, -3e38, NAN});
  EXPECT_EQ(histogram.getRange(), (Range{0, 2}));
  EXPECT_TRUE(histogram.hasLowInfinity() && histogram.hasNan());
  EXPECT_FALSE(histogram.hasHighInfinity());
  EXPECT_TRUE(histogram.hasOnlyWholeNumbers());
}

TEST(Histogram, ExpectsMoreOnlyBeyondExtremesThatVary) {
  Histogram histogram;
  for (float peak : {8, 9, 10})
    histogram.add({-1, peak});
  std::vector<Histogram::Bin> unseen = histogram.getUnseenBins();
  ASSERT_FALSE(unseen.empty());
  for (Histogram::Bin bin : unseen)
    EXPECT_GT(bin.value, 10);
}

TEST(ErrorModel, ClippingCostsTheSquaresOfWhatItCuts) {
  std::vector<Histogram::Bin> bins{{1, 6}, {2, 0}, {4, 1}};
  ErrorModel model(bins, {1, 2, 4});
  EXPECT_EQ(model.getClippingError(4), 0);
  EXPECT_DOUBLE_EQ(model.getClippingError(2), 4.0 / 22);
  EXPECT_DOUBLE_EQ(model.getRoundingError(), 7.0 / 12 / 22);
}

} // namespace

} // namespace mlir::armedge
