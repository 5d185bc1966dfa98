// A command stream as typed operations. They hold no register, and mean the
// same on every NPU: what differs between the families ends at the decoder.

#ifndef ARMEDGE_EXECUTION_COMMANDSTREAM_COMMANDS_H
#define ARMEDGE_EXECUTION_COMMANDSTREAM_COMMANDS_H

#include "armedge/Execution/CommandStream/Simulator.h"
#include "llvm/Support/MathExtras.h"

#include <array>
#include <variant>

namespace mlir::armedge::npu {

enum class Family { U55, U65, U85 };

struct Hardware {
  /// Such as "ethos-u55-128".
  std::string getName() const;

  Family family = Family::U55;
  int macs = 0;
  /// The cores of a U65, or the weight decoders of a U85.
  int weightStreams = 1;
  /// The shared buffer of one core of a U55 or U65.
  int shramBytes = 0;
};

/// The NPU has this many base addresses. The region after them stands for its
/// own memory for tables.
constexpr int kExternalRegions = 8, kTableRegion = kExternalRegions;
constexpr int64_t kTableMemoryBytes = 2048;

enum Axis { Y, X, C };
using Size2 = std::array<int64_t, 2>;
using Size3 = std::array<int64_t, 3>;

inline int64_t getVolume(const Size3 &size) {
  return size[Y] * size[X] * size[C];
}

struct Interval {
  bool contains(const Interval &other) const {
    return low <= other.low && other.high <= high;
  }
  static Interval ofSigned(int bits) {
    return {llvm::minIntN(bits), llvm::maxIntN(bits)};
  }

  int64_t low = 0, high = 0;
};

struct ElementType {
  Interval getRange() const {
    return isSigned || bytes == 8
               ? Interval::ofSigned(8 * bytes)
               : Interval{0, int64_t(llvm::maxUIntN(8ULL * bytes))};
  }

  int bytes = 1;
  bool isSigned = true;
};

/// An input (IFM) or the output (OFM) of a kernel.
struct FeatureMap {
  /// A chained map passes from one kernel of a U85 to the next, in the buffer
  /// that `region` names.
  enum class Storage { None, Memory, Chained, Scalar };
  static constexpr int64_t kBrickDepth = 16;

  int64_t getPixelAddress(int64_t y, int64_t x) const {
    bool isRight = x >= leftWidth, isBelow = y >= upperHeights[isRight];
    return bases[2 * isBelow + isRight] +
           (y - isBelow * upperHeights[isRight]) * strides[Y] +
           (x - isRight * leftWidth) * strides[X];
  }
  int64_t getChannelOffset(int64_t c) const {
    return isBricked
               ? c / kBrickDepth * strides[C] + c % kBrickDepth * type.bytes
               : c * type.bytes;
  }

  Storage storage = Storage::None;
  ElementType type;
  int64_t zeroPoint = 0;
  int64_t scalar = 0;
  int region = 0;
  /// As it lies in memory. An axis that is broadcast has the size 1.
  Size3 shape{1, 1, 1};
  /// NHCWB16, in which the stride of the channels is that of their bricks.
  bool isBricked = false;
  Size3 strides{};
  /// Up to four tiles, in reading order, make a rolling buffer.
  std::array<int64_t, 4> bases{};
  int64_t leftWidth = 1;
  Size2 upperHeights{1, 1};
};

enum class Rounding { Double, Natural, DoubleUp, Away, ToZero, Floor };

/// `value * multiplier / 2^shift`.
struct Scale {
  bool isUnit() const { return shift < 32 && multiplier == 1LL << shift; }

  int64_t multiplier = 1;
  int shift = 0;
  Rounding rounding = Rounding::Natural;
  /// Double rounding first rounds this many bits below bit 31.
  int headroom = 0;
};

struct Window {
  enum class Upscale { None, Nearest, Zeros };

  int64_t getSpan(int axis) const {
    return (taps[axis] - 1) * dilation[axis] + 1;
  }
  /// No register holds the size of an input: it is what the outputs reach, less
  /// the padding, and counted after upscaling.
  int64_t getInputSize(int axis, int64_t outputs) const {
    return (outputs - 1) * stride[axis] + getSpan(axis) - before[axis] -
           after[axis];
  }
  bool isPadded() const { return before != Size2{} || after != Size2{}; }
  bool isPointwise() const {
    return taps == Size2{1, 1} && stride == Size2{1, 1} && !isPadded() &&
           upscale == Upscale::None;
  }

  Size2 taps{1, 1}, stride{1, 1}, dilation{1, 1}, before{}, after{};
  Upscale upscale = Upscale::None;
};

/// All that decides the order of the weights in their streams.
struct WeightLayout {
  bool operator==(const WeightLayout &) const = default;

  Family family = Family::U55;
  int macs = 0;
  int streams = 1;
  int64_t outputs = 1;
  /// 1 for a depthwise convolution.
  int64_t inputs = 1;
  Size2 taps{}, stride{}, dilation{};
  int64_t outputBlock = 1, outputMicroblock = 1, inputBlock = 1;
  bool isDepthwise = false, isPartKernelFirst = false, hasWideInput = false;
  bool isSparse = false, isFast = false;
};

struct Convolution {
  WeightLayout layout;
  SmallVector<Span, 2> streams;
};

/// A pointwise convolution whose weights are the second input.
struct MatMul {};

/// `Sum` at 1x1 is also the copy; `None` passes on the accumulators' start.
enum class Pooling { Max, Min, Sum, Average, ReduceSum, ArgMax, None };

struct Elementwise {
  enum class Mode {
    // clang-format off
    Mul, Add, Sub, Div, Min, Max, Abs, LeakyRelu, Clz, Shl, Shr, Lsr,
    Equal, NotEqual, GreaterEqual, Greater, And, Or, Xor, Not, AndNot,
    // clang-format on
  };

  bool isUnary() const {
    return mode == Mode::Abs || mode == Mode::LeakyRelu || mode == Mode::Clz ||
           mode == Mode::Not;
  }

  Mode mode = Mode::Add;
  /// One for each operand. A leaky ReLU takes the second below zero.
  std::array<Scale, 2> scales;
  /// For shifts: how a right one rounds, how far one may go, and whether a left
  /// one is known to drop the bits that leave.
  Rounding rounding = Rounding::Natural;
  int maxShift = 31;
  bool shiftWraps = false;
};

struct Resize {
  enum class Mode { Bilinear, Replicate, Nearest };

  Mode mode = Mode::Bilinear;
  /// Output `i` lies at `(i * step + offset) / unit` of the input.
  Size2 step{}, offset{}, unit{1, 1};
};

struct Accumulator {
  enum class Start { Zero, Kept, SecondInput };

  /// 0 for the kernels that have no accumulator.
  int bits = 0;
  Start start = Start::Zero;
};

/// Ten bytes for each channel: its bias, its multiplier and its shift.
struct ScaleRecords {
  static constexpr int64_t kBytes = 10;

  /// The channels are dealt out to these in turn.
  SmallVector<Span, 2> streams;
  int biasBits = 0, multiplierBits = 0, shiftByte = 0;
  /// Whether the bias joins the sum in the accumulator, and must fit there.
  bool isBiasAccumulated = false;
};

/// An 8-bit index picks one of 256 entries. A 16-bit index interpolates between
/// 512, which are pairs of a base and a slope.
struct Table {
  Span getSpan() const {
    return {kTableRegion, offset,
            index.bytes == 1 ? int64_t(256) * entry.bytes : kTableMemoryBytes};
  }

  int64_t offset = 0;
  ElementType index, entry;
};

/// What follows the arithmetic, in this order.
struct OutputStage {
  /// With records, only its rounding counts.
  Scale scale;
  std::optional<ScaleRecords> records;
  int64_t zeroPoint = 0;
  std::optional<Interval> clamp;
  std::optional<Table> table;
  /// Whether a result beyond the output's type is known to wrap.
  bool wraps = false;
  /// Axis `i` of the output in memory is axis `order[i]` of the kernel.
  std::array<int, 3> order{Y, X, C};
  /// An axis of the kernel.
  std::optional<int> reversedAxis;
};

/// One operation of the NPU's arithmetic units.
struct Kernel {
  /// Whether each output channel draws on all input channels.
  bool mixesChannels() const { return inputBlockDepth > 0; }

  std::variant<Convolution, MatMul, Pooling, Elementwise, Resize> work;
  /// That of the output, before it is transposed.
  Size3 shape{1, 1, 1};
  Window window;
  std::array<FeatureMap, 2> inputs;
  /// Without storage, the accumulators are kept for the next kernel.
  FeatureMap output;
  Accumulator accumulator;
  OutputStage stage;
  /// The NPU computes the output block by block, and reads the channels of the
  /// input for one of them in parts of this depth, if it mixes them.
  Size3 block{1, 1, 1};
  int64_t inputBlockDepth = 0;
  /// BLOCKDEP: by how many jobs it may overlap the kernel before it.
  int blockDependency = 0;
  /// A small shared buffer lends the memory for tables to other kernels.
  bool overwritesTables = false;
};

/// Copies `planes` times `rows` runs of `length` bytes.
struct Dma {
  struct Side {
    int64_t getAddress(int64_t plane, int64_t row) const {
      return address + plane * planeStride + row * rowStride;
    }

    int region = 0;
    int64_t address = 0, rowStride = 0, planeStride = 0;
    /// Whether a row's number is replaced by its index.
    bool isIndexed = false;
  };
  /// An int32 for each row.
  struct Indices {
    int region = 0;
    int64_t address = 0, planeStride = 0, largest = 0;
  };

  Side source, target;
  int64_t length = 0, rows = 1, planes = 1;
  std::optional<Indices> indices;
};

/// Waits until no more than `left` kernels, or DMAs, are running.
struct Wait {
  bool isForDma = false;
  int left = 0;
};

struct Command {
  /// Such as "CONV" or "ELEMENTWISE ADD".
  std::string getName() const;

  /// In bytes from the first command, as in Vela's listing.
  int64_t offset = 0;
  std::variant<Kernel, Dma, Wait> operation;
};

struct CommandStream {
  /// Takes the driver's payload, in the format COP1 or COP2. After an error,
  /// the commands before it are there.
  Error decode(StringRef payload);

  Hardware hardware;
  std::vector<Command> commands;
};

} // namespace mlir::armedge::npu

#endif // ARMEDGE_EXECUTION_COMMANDSTREAM_COMMANDS_H
