// Follows the registers through a stream, and reads what the families share.

#ifndef ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_DECODE_DECODER_H
#define ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_DECODE_DECODER_H

#include "Errors.h"

#include <bitset>

namespace mlir::armedge::npu {

inline int64_t getBits(int64_t word, int low, int count = 1) {
  return word >> low & ((int64_t(1) << count) - 1);
}

/// A register is named by the code of the command that sets it. A long command
/// has a further word, and its value is its parameter above that word.
namespace reg {
constexpr int kLong = 0x400, kCount = 2 * kLong;
enum Code {
  // clang-format off
  PadTop = 0x100, PadLeft, PadRight, PadBottom, IfmDepth, IfmPrecision,
  IfmUpscale = 0x107, IfmBroadcast, IfmZeroPoint, IfmWidth0, IfmHeight0,
  IfmHeight1, IfmBufferEnd,
  IfmRegion = 0x10f,
  OfmWidth = 0x111, OfmHeight, OfmDepth, OfmPrecision, BlockWidth, BlockHeight,
  BlockDepth, OfmZeroPoint,
  OfmWidth0 = 0x11a, OfmHeight0, OfmHeight1,
  OfmRegion = 0x11f, KernelWidth, KernelHeight, KernelStride, ParallelMode,
  AccFormat, Activation, ActivationMin, ActivationMax, WeightRegion,
  ScaleRegion, ResizeUnitX, ResizeUnitY, ResizeOffsetX, ResizeOffsetY,
  WeightFormat, BlockDependency, DmaSourceRegion, DmaTargetRegion, DmaSize0,
  DmaSize1, DmaIndexRegion,
  Ifm2Broadcast = 0x180, Ifm2Scalar,
  Ifm2Precision = 0x185,
  Ifm2ZeroPoint = 0x189, Ifm2Width0, Ifm2Height0, Ifm2Height1, Ifm2BufferStart,
  Ifm2Region = 0x18f,
  // Each map has four bases, and then its strides in x, y and the channels.
  IfmBase = kLong, OfmBase = kLong + 0x10, Ifm2Base = kLong + 0x80,
  WeightBase = kLong + 0x20, WeightLength, ScaleBase, ScaleLength, OfmScale,
  IfmScale, Ifm2Scale, Scalar,
  DmaSource = kLong + 0x30, DmaTarget, DmaLength, DmaSourceStride0,
  DmaSourceStride1, DmaTargetStride0, DmaTargetStride1, DmaIndex, DmaIndexMax,
  DmaIndexSkip,
  // Three more pairs of a base and a length.
  Weight1Base = kLong + 0x90,
  ResizeStepX = kLong + 0x96, ResizeStepY,
  // These have another meaning on the U55 and U65.
  AccumulatorStart = ResizeOffsetY,
  DmaSkip0 = DmaSourceStride0, DmaSkip1 = DmaSourceStride1,
  Scale1Base = Weight1Base + 2,
  // clang-format on
};
} // namespace reg

enum class Opcode {
  Stop = 0,
  Interrupt = 1,
  Convolution = 2,
  Depthwise = 3,
  Pool = 5,
  Elementwise = 6,
  Resize = 7,
  DmaStart = 16,
  DmaWait = 17,
  KernelWait = 18,
  PmuMask = 19,
};

/// The registers of one feature map.
struct MapRegisters {
  const char *name;
  reg::Code precision, zeroPoint, region, width0, base;
  /// Where the precision holds the size of an element.
  int sizeBit;
};
constexpr MapRegisters kIfm{"IFM",
                            reg::IfmPrecision,
                            reg::IfmZeroPoint,
                            reg::IfmRegion,
                            reg::IfmWidth0,
                            reg::IfmBase,
                            2},
    kIfm2{"IFM2",
          reg::Ifm2Precision,
          reg::Ifm2ZeroPoint,
          reg::Ifm2Region,
          reg::Ifm2Width0,
          reg::Ifm2Base,
          2},
    kOfm{"OFM",
         reg::OfmPrecision,
         reg::OfmZeroPoint,
         reg::OfmRegion,
         reg::OfmWidth0,
         reg::OfmBase,
         1};

/// Vela writes only the registers that change, and leaves stale values in those
/// that an operation does not use. So a decoder reads only what it needs.
///
/// A decoder carries on after a complaint, and the first one counts.
class Decoder {
public:
  virtual ~Decoder() = default;

  /// After an error, `commands` holds those before it.
  Error decode(StringRef bytes, std::vector<Command> &commands);

protected:
  explicit Decoder(const Hardware &hardware) : hardware(hardware) {}

  virtual void decodeKernel(Opcode opcode, int parameter, Kernel &kernel) = 0;
  virtual void decodeDma(Dma &dma) = 0;

  /// Names the registers that this family has.
  void declare(int first, int last);

  int64_t get(int code);
  int64_t getOrZero(int code) const { return values[code]; }
  /// Sizes are stored less one.
  int64_t getSize(int code) { return get(code) + 1; }
  /// A 16-bit register that holds a value of the map's type.
  int64_t getCode(int code, const FeatureMap &map);
  int64_t getStride(int code);
  int getRegion(int code);
  /// A stream of weights or scales, whose length follows its base.
  Span getStream(int regionCode, int baseCode);

  /// Complains of a fault unless `holds`.
  void require(bool holds, const Twine &problem);
  /// Complains of a setting for which nothing vouches, unless `isKnown`.
  void requireKnown(bool isKnown, const Twine &setting);
  /// Complains of what the simulator lacks, unless `isModelled`.
  void requireModelled(bool isModelled, const Twine &what);

  /// The type and zero point.
  FeatureMap decodeType(const MapRegisters &registers);
  /// Where a map of this shape lies in memory.
  void decodePlace(const MapRegisters &registers, Size3 shape, FeatureMap &map);
  /// Returns the shape of the input, for the depth that it is given.
  Size3 decodeWindow(Kernel &kernel, int64_t depth);
  /// Decodes all but the depths of the blocks and the format.
  WeightLayout decodeLayout(const Kernel &kernel, bool isDepthwise);
  void checkFitsMultipliers(const FeatureMap &map);

  const Hardware hardware;

private:
  Error decodeOperation(Opcode opcode, int parameter, Command &command);

  std::array<int64_t, reg::kCount> values{};
  std::bitset<reg::kCount> isDeclared, isSet;
  std::optional<Error> complaint;
};

std::unique_ptr<Decoder> createU55Decoder(const Hardware &hardware);
std::unique_ptr<Decoder> createU85Decoder(const Hardware &hardware);

} // namespace mlir::armedge::npu

#endif // ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_DECODE_DECODER_H
