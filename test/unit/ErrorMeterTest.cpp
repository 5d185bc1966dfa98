#include "armedge/Measure/ErrorMeter.h"
#include <gtest/gtest.h>

namespace mlir::armedge {

namespace {

ErrorMeter measure(ArrayRef<float> want, ArrayRef<float> got,
                   const MaskBounds &masks = {}) {
  ErrorMeter meter(masks);
  meter.add(HostTensor::copyOf(want.size(), want),
            HostTensor::copyOf(got.size(), got));
  return meter;
}

TEST(ErrorMeter, SumsOverSamples) {
  ErrorMeter meter = measure({3, -4}, {3, -4});
  EXPECT_EQ(meter.getDb(), 99);
  meter.add(HostTensor::scalar(5.0F), HostTensor::scalar(5.5F));
  EXPECT_EQ(meter.getNoiseRatio(), 0.25 / 50);
  EXPECT_EQ(meter.getDb(), 23);
}

TEST(ErrorMeter, LeavesOutWhatHasNoCode) {
  ErrorMeter meter = measure({10, NAN, -INFINITY, -3e38}, {11, 0, -1, -1});
  EXPECT_EQ(meter.getDb(), 20);
  EXPECT_EQ(meter.countNans(), 1);
  EXPECT_EQ(meter.countFiniteMasks(), 0);
  EXPECT_EQ(measure({NAN, INFINITY}, {0, 1}).getDb(), std::nullopt);
  EXPECT_EQ(measure({1, 2}, {1, NAN}).getDb(), -99);
}

TEST(ErrorMeter, LeavesOutOnlyTheMasksThatItIsToldOf) {
  ErrorMeter told = measure({10, -1e9}, {11, -1}, {.low = -9e8});
  EXPECT_EQ(told.getDb(), 20);
  EXPECT_EQ(told.countFiniteMasks(), 1);
  EXPECT_EQ(measure({10, -1e9}, {11, -1}).getDb(), 0);
  EXPECT_EQ(measure({10, -1e9}, {11, -1}, {.high = 9e8}).getDb(), 0);
}

TEST(ErrorMeter, LargeValuesDoNotHideThatTheyEraseOthers) {
  ErrorMeter erased = measure({0.01, 0.02, 2000}, {0, 0, 2000});
  EXPECT_EQ(erased.getDb(), 0);
  EXPECT_TRUE(erased.judgesSmallValues());
  // The large values count as well.
  EXPECT_EQ(measure({1, 2, 2000}, {1, 2, 1800}).getDb(), 20);
  EXPECT_FALSE(measure({1e-9, 2e-9, 1}, {0, 0, 1}).isPoor());
}

TEST(MaskBounds, MasksMustStandApart) {
  MaskBounds bounds{.low = -900};
  EXPECT_EQ(bounds.findUnmasked({-1000, -2, 30}), (Range{-2, 30}));
  EXPECT_EQ(bounds.findUnmasked({-1000, -2, 40}), (Range{-1000, 40}));
  // Of two masks, the deeper one may stand apart alone.
  EXPECT_EQ(bounds.findUnmasked({-1e9, -1000, 40}), (Range{-1000, 40}));
  // A larger quantity takes the codes anyway.
  EXPECT_EQ(bounds.findUnmasked({-1000, 1, 5000}), (Range{-1000, 5000}));
  EXPECT_EQ(bounds.findUnmasked({-1000, 0}), (Range{-1000, 0}));
}

} // namespace

} // namespace mlir::armedge
