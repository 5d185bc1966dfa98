// The streams here are for an Ethos-U55-128. They spell each register as its
// number, so that a wrong number in the decoder shows.

#include "Memory/Hazards.h"

#include <gtest/gtest.h>

namespace mlir::armedge::npu {
namespace {

class StreamWriter {
public:
  /// Sets the registers from `code` on, or starts the operation `code`.
  StreamWriter &add(uint32_t code, std::initializer_list<uint32_t> values) {
    for (uint32_t value : values) {
      if (code & 0x4000)
        words.insert(words.end(), {code++, value});
      else
        words.push_back(code++ | value << 16);
    }
    return *this;
  }

  /// Copies 32 bytes within the scratch area.
  StreamWriter &copy(uint32_t from, uint32_t to) {
    return add(0x130, {1, 1}).add(0x4030, {from, to, 32}).add(0x10, {0});
  }

  /// Takes the maximum of 3x2 windows of a 5x4x2 map at 0, with strides of 2
  /// and 1 and a row of padding above, into a 2x3x2 map at `to`.
  StreamWriter &pool(uint32_t to) {
    add(0x100, {1, 0, 0, 0, 1, 1}).add(0x107, {0});
    add(0x109, {0xfffd, 3, 4, 4}).add(0x10f, {1});
    add(0x4000, {0, 0, 0, 0, 2, 8, 1});
    add(0x111, {2, 1, 1, 1, 2, 1, 7, 5}).add(0x11a, {2, 1, 1}).add(0x11f, {1});
    add(0x4010, {to, 0, 0, 0, 2, 6, 1});
    add(0x120, {1, 2, 2}).add(0x125, {0, 0xff9c, 100});
    return add(0x5, {0});
  }

  /// Returns the driver's payload, with only the first `count` words of the
  /// commands and their STOP.
  std::string finish(size_t count = SIZE_MAX) const {
    std::vector<uint32_t> all = words;
    all.push_back(0xffff0000);
    all.resize(std::min(count, all.size()));
    all.insert(all.begin(),
               {0x100001, 24 << 8 | 7, 0, uint32_t(2 | all.size() << 16)});
    std::string bytes = "COP1";
    for (uint32_t word : all)
      for (int shift = 0; shift < 32; shift += 8)
        bytes.push_back(char(word >> shift));
    return bytes;
  }

  std::vector<uint32_t> words;
};

/// Returns the problem of a stream whose input is the first 32 of 128 bytes.
std::string findHazard(const StreamWriter &writer) {
  CommandStream stream;
  llvm::cantFail(stream.decode(writer.finish()));
  Job job{.scratchBytes = 128, .inputs = {{kScratchRegion, 0, 32}}};
  std::string problem;
  llvm::handleAllErrors(
      checkHazards(stream, job).takeError(),
      [&](const StreamError &error) { problem = error.problem; });
  return problem;
}

TEST(Decoder, TurnsRegistersIntoAKernel) {
  CommandStream stream;
  ASSERT_EQ(toString(stream.decode(StreamWriter().pool(64).finish())), "");
  EXPECT_EQ(stream.hardware.getName(), "ethos-u55-128");
  ASSERT_EQ(stream.commands.size(), 1U);
  const auto &kernel = std::get<Kernel>(stream.commands[0].operation);
  EXPECT_EQ(std::get<Pooling>(kernel.work), Pooling::Max);
  EXPECT_EQ(kernel.shape, (Size3{2, 3, 2}));
  EXPECT_EQ(kernel.window.taps, (Size2{3, 2}));
  EXPECT_EQ(kernel.window.stride, (Size2{2, 1}));
  EXPECT_EQ(kernel.window.before, (Size2{1, 0}));
  // No window reaches the input's fifth row.
  EXPECT_EQ(kernel.inputs[0].shape, (Size3{4, 4, 2}));
  EXPECT_EQ(kernel.inputs[0].zeroPoint, -3);
  EXPECT_EQ(kernel.output.getPixelAddress(1, 2), 74);
  EXPECT_EQ(kernel.stage.zeroPoint, 5);
  EXPECT_EQ(kernel.stage.clamp->low, -100);
  EXPECT_EQ(kernel.stage.clamp->high, 100);
}

TEST(Decoder, KeepsRegistersBetweenOperations) {
  CommandStream stream;
  StreamWriter writer;
  writer.copy(16, 64).add(0x4031, {96}).add(0x10, {0});
  ASSERT_EQ(toString(stream.decode(writer.finish())), "");
  ASSERT_EQ(stream.commands.size(), 2U);
  EXPECT_EQ(stream.commands[1].offset, 44);
  const auto &dma = std::get<Dma>(stream.commands[1].operation);
  EXPECT_EQ(dma.source.address, 16);
  EXPECT_EQ(dma.target.address, 96);
  EXPECT_EQ(dma.length, 32);
}

TEST(Decoder, RefusesEveryTruncation) {
  StreamWriter writer;
  writer.copy(0, 32).pool(64);
  std::string whole = writer.finish();
  for (size_t size = 4; size < whole.size(); ++size)
    EXPECT_EQ(toString(CommandStream().decode(whole.substr(0, size))),
              "the driver's payload is cut short");
  for (size_t count = 0; count <= writer.words.size(); ++count)
    EXPECT_EQ(toString(CommandStream().decode(writer.finish(count))),
              "the command stream ends without a STOP");
}

TEST(Decoder, TellsAFaultFromWhatItDoesNotKnow) {
  Error unset = CommandStream().decode(StreamWriter().add(0x10, {0}).finish());
  EXPECT_FALSE(isUnsupported(unset));
  EXPECT_EQ(toString(std::move(unset)),
            "DMA at 0x0: it needs the register 0x131, which no command has "
            "set");
  // Only the U85 has a RESIZE.
  Error resize = CommandStream().decode(StreamWriter().add(0x7, {0}).finish());
  EXPECT_TRUE(isUnsupported(resize));
  llvm::consumeError(std::move(resize));
}

TEST(Hazards, ADmaMustWaitForTheKernelThatReadsItsTarget) {
  EXPECT_EQ(findHazard(StreamWriter().pool(64).copy(96, 16)),
            "a KERNEL_WAIT is missing before it: an operation that may still "
            "be running also uses byte 16 of the scratch area");
  EXPECT_EQ(findHazard(StreamWriter().pool(64).add(0x12, {0}).copy(96, 16)),
            "");
  EXPECT_EQ(findHazard(StreamWriter().pool(64).copy(96, 32)), "");
}

TEST(Hazards, AKernelMustWaitForTheDmaThatWritesItsOutput) {
  EXPECT_EQ(findHazard(StreamWriter().copy(0, 64).pool(90)),
            "a DMA_WAIT is missing before it: an operation that may still be "
            "running also uses byte 90 of the scratch area");
  EXPECT_EQ(findHazard(StreamWriter().copy(0, 64).add(0x11, {0}).pool(90)), "");
}

TEST(Hazards, ACopyOfUnwrittenBytesHoldsNoValue) {
  EXPECT_EQ(findHazard(StreamWriter().copy(96, 16).add(0x11, {0}).pool(64)),
            "it reads byte 16 of the scratch area, which nothing has written");
}

TEST(Hazards, AnOutputStaysInItsRegionAndOffItsInput) {
  EXPECT_EQ(findHazard(StreamWriter().pool(116)), "");
  EXPECT_EQ(findHazard(StreamWriter().pool(117)),
            "it reaches byte 128 of the scratch area, outside its 128 bytes");
  EXPECT_EQ(findHazard(StreamWriter().pool(31)),
            "its output overlaps an input at byte 31 of the scratch area, so "
            "the result depends on the order of its blocks");
}

} // namespace
} // namespace mlir::armedge::npu
