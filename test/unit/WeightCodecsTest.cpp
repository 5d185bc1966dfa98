// The streams of the standard format are what Vela's encoder, `mlw_codec`,
// makes of the expected values.

#include "Decode/WeightCodecs.h"
#include "Decode/Weights.h"

#include <gtest/gtest.h>

namespace mlir::armedge::npu {
namespace {

using WeightValues = std::vector<int16_t>;

constexpr uint8_t kDistinctWeights[] = {
    0x5e, 0x00, 0x68, 0xb0, 0xfe, 0xdf, 0xff, 0x3f, 0x7f, 0x80, 0x86, 0x88,
    0x48, 0x60, 0xa0, 0x80, 0x00, 0x00, 0x0f, 0x7f, 0x61, 0xbc, 0x31, 0xf9};

TEST(WeightCodecs, StandardHoldsNineBits) {
  EXPECT_EQ(llvm::cantFail(decompressStandard(kDistinctWeights)),
            (WeightValues{1, -2, 3, -4, 127, -127, 255, -255, 0, 64, -33, 17}));
}

TEST(WeightCodecs, StandardExpandsRunsOfZeros) {
  WeightValues expected(64);
  expected[20] = expected[31] = 5;
  expected[30] = -7;
  EXPECT_EQ(
      llvm::cantFail(decompressStandard({0x13, 0x00, 0x5c, 0x15, 0xa4, 0xbf,
                                         0x3c, 0x20, 0x06, 0xf8, 0xff, 0xff})),
      expected);
}

TEST(WeightCodecs, StandardRefusesASliceThatIsCutShort) {
  for (size_t size = 1; size < std::size(kDistinctWeights); ++size)
    EXPECT_EQ(
        toString(decompressStandard({kDistinctWeights, size}).takeError()),
        "its weight stream is damaged")
        << size << " bytes";
}

TEST(WeightCodecs, FastSubtractsTheOffsetFromBytes) {
  std::vector<uint8_t> stream(32);
  stream[0] = 1;
  stream[13] = 0xfd;
  stream.insert(stream.end(), {0x00, 0x7f, 0x80});
  EXPECT_EQ(llvm::cantFail(decompressFast(stream)),
            (WeightValues{3, 130, -125}));
}

TEST(WeightCodecs, FastLooksUpIndicesFromTheLowBitsOn) {
  // From byte 14 on, the codes 10 and 7 stand for 5 and -3, in 9 bits each.
  std::vector<uint8_t> stream(32);
  stream[14] = 10;
  stream[15] = 7 << 1;
  stream.push_back(0b0001'0010);
  EXPECT_EQ(llvm::cantFail(decompressFast(stream)), (WeightValues{0, -3}));
  stream[0] = 2;
  EXPECT_EQ(llvm::cantFail(decompressFast(stream)),
            (WeightValues{0, 5, -3, 5}));
  stream.resize(31);
  EXPECT_EQ(toString(decompressFast(stream).takeError()),
            "its weight stream has no header");
}

TEST(WeightCodecs, ScaleRecordsAreDealtOutToTheCores) {
  constexpr uint8_t kFirst[] = {0xfe, 0xff, 0xff, 0xff, 0xff, 0, 0, 0, 64, 31};
  constexpr uint8_t kSecond[] = {0, 0, 0, 0, 1, 3, 0, 0, 0, 2};
  ScaleRecords format{.biasBits = 40, .multiplierBits = 32, .shiftByte = 9};
  auto scales = llvm::cantFail(decodeScales(format, {kFirst, kSecond}, 2));
  auto tie = [](ChannelScale scale) {
    return std::array{scale.bias, scale.multiplier, int64_t(scale.shift)};
  };
  EXPECT_EQ(tie(scales[0]), tie({-2, 1 << 30, 31}));
  EXPECT_EQ(tie(scales[1]), tie({int64_t(1) << 32, 3, 2}));
  EXPECT_EQ(toString(decodeScales(format, {kFirst, kSecond}, 3).takeError()),
            "its scale stream ends before channel 2");
}

} // namespace
} // namespace mlir::armedge::npu
