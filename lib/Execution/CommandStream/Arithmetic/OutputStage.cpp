// Bias, scale, zero point, clamp and table.

#include "Arithmetic/Arithmetic.h"
#include "Decode/Weights.h"
#include "llvm/Support/Endian.h"

namespace mlir::armedge::npu {

/// A product of up to this many bits leaves int64 room for the rounding.
static constexpr int kSafeBits = 61;

Error checkFits(StringRef what, ArrayRef<int64_t> values, int bits) {
  return TileLoops::get().countBits(values) < bits
             ? Error::success()
             : checkRange(what, TileLoops::get().findBounds(values),
                          Interval::ofSigned(bits));
}

static int64_t scaleSlowly(int64_t value, int64_t multiplier,
                           const Rounder &round) {
  constexpr __int128 kLimit = __int128(1) << 62;
  return int64_t(
      std::clamp(round(__int128(value) * multiplier), -kLimit, kLimit));
}

void applyScale(const Scale &scale, MutableArrayRef<int64_t> values) {
  Rounder round(scale.shift, scale.rounding, scale.headroom);
  int64_t multiplier = scale.multiplier;
  // Double rounding may move even a value that the scale leaves whole.
  if (scale.isUnit() && std::max(round.belowZero, round.fromZero) < multiplier)
    return;
  if (TileLoops::get().countBits(values) +
          llvm::bit_width(uint64_t(multiplier)) >
      kSafeBits) {
    for (int64_t &value : values)
      value = scaleSlowly(value, multiplier, round);
    return;
  }
  TileLoops::get().scale(values, multiplier, round);
}

namespace {
/// The records of a kernel, laid out for vectors.
class ChannelScaler {
public:
  ChannelScaler(const Kernel &kernel, ArrayRef<ChannelScale> scales);

  Error apply(MutableArrayRef<int64_t> values) const;

private:
  /// A sum has the accumulator's bits, if that holds the bias.
  int sumBits;
  int multiplierBits = 0;
  /// The channels, repeated until a loop over them is worth vectorizing.
  std::vector<int64_t> biases;
  RowScales rows;
};
} // namespace

ChannelScaler::ChannelScaler(const Kernel &kernel,
                             ArrayRef<ChannelScale> scales)
    : sumBits(kernel.stage.records->isBiasAccumulated ? kernel.accumulator.bits
                                                      : 64) {
  constexpr size_t kLeastRow = 64;
  while (biases.size() < kLeastRow)
    for (const ChannelScale &scale : scales) {
      Rounder round(scale.shift, kernel.stage.scale.rounding,
                    kernel.stage.scale.headroom);
      biases.push_back(scale.bias);
      rows.multipliers.push_back(scale.multiplier);
      rows.shifts.push_back(scale.shift);
      rows.belowZero.push_back(round.belowZero);
      rows.fromZero.push_back(round.fromZero);
    }
  multiplierBits = TileLoops::get().countBits(rows.multipliers);
}

Error ChannelScaler::apply(MutableArrayRef<int64_t> values) const {
  const TileLoops &loops = TileLoops::get();
  for (size_t first = 0; first < values.size(); first += biases.size()) {
    MutableArrayRef<int64_t> row =
        values.drop_front(first).take_front(biases.size());
    loops.combine({Elementwise::Mode::Add}, 64, row, biases.data());
    int bits = loops.countBits(row);
    if (bits >= sumBits)
      return checkFits("an accumulator with its bias", row, sumBits);
    if (bits + multiplierBits <= kSafeBits)
      loops.scaleRow(row, rows);
    else
      for (auto [c, value] : llvm::enumerate(row))
        value = scaleSlowly(
            value, rows.multipliers[c],
            Rounder(rows.shifts[c], rows.belowZero[c], rows.fromZero[c]));
  }
  return Error::success();
}

static void lookUp(const Table &table, ArrayRef<uint8_t> bytes,
                   MutableArrayRef<int64_t> values) {
  using namespace llvm::support::endian;
  int64_t first = table.index.getRange().low;
  for (int64_t &value : values) {
    int64_t index = value - first;
    if (table.index.bytes == 2) {
      const uint8_t *entry = &bytes[4 * (index >> 7)];
      value = int64_t(int16_t(read16le(entry))) * 128 +
              int16_t(read16le(entry + 2)) * (index & 127);
      value = table.entry.bytes == 2 ? (value + 64) >> 7 : value;
    } else if (table.entry.bytes == 1) {
      value = table.entry.isSigned ? int8_t(bytes[index]) : bytes[index];
    } else {
      value = table.entry.bytes == 2 ? int16_t(read16le(&bytes[2 * index]))
                                     : int32_t(read32le(&bytes[4 * index]));
    }
  }
}

static Error checkHolds(StringRef what, ArrayRef<int64_t> values,
                        ElementType type) {
  return type.isSigned ? checkFits(what, values, 8 * type.bytes)
                       : checkRange(what, TileLoops::get().findBounds(values),
                                    type.getRange());
}

static Error activate(const Kernel &kernel, ArrayRef<uint8_t> table,
                      MutableArrayRef<int64_t> values) {
  const OutputStage &stage = kernel.stage;
  if (stage.clamp || stage.zeroPoint)
    TileLoops::get().addAndClamp(values, stage.zeroPoint,
                                 stage.clamp.value_or(Interval::ofSigned(64)));
  ElementType type = kernel.output.type;
  if (stage.table) {
    if (Error error = checkHolds("a table's index", values, stage.table->index))
      return error;
    lookUp(*stage.table, table, values);
  } else if (stage.clamp && type.getRange().contains(*stage.clamp)) {
    return Error::success();
  }
  return stage.wraps ? Error::success() : checkHolds("a result", values, type);
}

Expected<std::function<Error(MutableArrayRef<int64_t>)>>
prepareOutputStage(const Kernel &kernel, const Memory &memory) {
  const OutputStage &stage = kernel.stage;
  std::optional<ChannelScaler> scaler;
  if (stage.records) {
    Streams streams;
    for (const Span &span : stage.records->streams)
      streams.push_back(memory.read(span));
    Expected<std::vector<ChannelScale>> scales =
        decodeScales(*stage.records, streams, kernel.shape[C]);
    if (!scales)
      return scales.takeError();
    scaler.emplace(kernel, *scales);
  }
  ArrayRef<uint8_t> table;
  if (stage.table)
    table = memory.read(stage.table->getSpan());
  return [&kernel, table, scaler = std::move(scaler)](
             MutableArrayRef<int64_t> values) -> Error {
    if (!scaler)
      applyScale(kernel.stage.scale, values);
    else if (Error error = scaler->apply(values))
      return error;
    return activate(kernel, table, values);
  };
}

} // namespace mlir::armedge::npu
