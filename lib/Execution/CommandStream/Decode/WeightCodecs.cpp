#include "Decode/WeightCodecs.h"

#include "llvm/Support/Endian.h"

#include <bit>

namespace mlir::armedge::npu {

namespace {
/// Reads low bits first, and zeros beyond the end.
class BitReader {
public:
  explicit BitReader(ArrayRef<uint8_t> bytes) : bytes(bytes) {}

  /// Takes up to 56 bits.
  uint64_t take(int count) {
    size_t first = position / 8;
    uint64_t word = 0;
    if (first + 8 <= bytes.size())
      word = llvm::support::endian::read64le(&bytes[first]);
    else
      for (size_t at = bytes.size(); at > first; --at)
        word = word << 8 | bytes[at - 1];
    word >>= position % 8;
    position += count;
    return word & ((uint64_t(1) << count) - 1);
  }

  void seek(size_t bit) { position = bit; }
  void skipToByte() { position = llvm::alignTo(position, 8); }
  int64_t countLeft() const { return int64_t(8 * bytes.size() - position); }

private:
  ArrayRef<uint8_t> bytes;
  size_t position = 0;
};

/// The numbers of one kind in a slice. Each has a quotient in unary code, and
/// its low bits follow one round later.
struct RiceNumbers {
  void start(int count, int bits) {
    // A round may end up to 12 quotients beyond the count.
    values.resize(count + 12);
    wanted = count;
    lowBits = bits;
    quotients = complete = open = 0;
  }

  /// Adds `step` to the open quotient, without a branch on `ends`.
  void add(int step, bool ends) {
    values[quotients] = open += step;
    quotients += ends;
    open = ends ? 0 : open;
  }

  void readLowBits(BitReader &reader, int upTo) {
    for (upTo = std::min(upTo, wanted); complete < upTo; ++complete)
      values[complete] = values[complete] << lowBits | reader.take(lowBits);
  }

  bool lacksQuotients() const { return quotients < wanted; }

  std::vector<int64_t> values;
  int wanted = 0, lowBits = 0, quotients = 0, complete = 0;
  int64_t open = 0;
};

class StandardDecoder {
public:
  explicit StandardDecoder(ArrayRef<uint8_t> stream) : reader(stream) {
    weights.reserve(stream.size() * 3 / 2);
  }

  Expected<std::vector<int16_t>> decode();

private:
  static constexpr int kCodes = 512;

  void readPalette();
  bool readSlice(int runBits);
  void readRounds(bool isCompressed, bool isTruncated);

  BitReader reader;
  RiceNumbers indices, runs;
  /// The weight for each index.
  std::array<int16_t, kCodes> palette{};
  int uncompressedBits = 0;
  bool hasPalette = false;
  std::vector<int16_t> weights;
};
} // namespace

/// The sign is in the lowest bit.
static int16_t toWeight(uint64_t code) {
  return int16_t(code & 1 ? -int(code >> 1) : int(code >> 1));
}

void StandardDecoder::readPalette() {
  int offset = int(reader.take(5)), size = int(reader.take(5));
  int width = int(reader.take(3)) + 2;
  size += size > 0;
  // An index beyond the entries is a code of its own.
  for (int index = 0; index < kCodes; ++index)
    palette[index] = toWeight(index < size ? reader.take(width)
                                           : (index - size + offset) % kCodes);
  uncompressedBits = size > 0 ? int(llvm::Log2_32_Ceil(size)) : width;
  hasPalette = true;
}

/// Indices and runs take turns, so that neither gets far ahead.
void StandardDecoder::readRounds(bool isCompressed, bool isTruncated) {
  constexpr int kFlags = 12, kLead = 8;
  bool hasRuns = runs.wanted > 0;
  int indexFlags = !isCompressed && indices.lowBits > 5 ? 8 : kFlags;
  int runFlags = runs.lowBits == 3 ? 8 : kFlags;
  for (bool isLast = false; !isLast && reader.countLeft() >= 0;) {
    int indicesBefore = indices.quotients, runsBefore = runs.quotients;
    int lead = indicesBefore - runsBefore;
    bool readsIndices = indices.lacksQuotients() && (!hasRuns || lead < kLead);
    bool readsRuns = runs.lacksQuotients() && lead >= 0;
    uint64_t flags = readsIndices && isCompressed ? reader.take(kFlags) : 0;
    if (readsRuns)
      for (uint64_t bits = reader.take(runFlags), i = 0; i < runFlags; ++i)
        runs.add(int(bits >> i & 1), !(bits >> i & 1));
    if (readsIndices) {
      uint64_t more = reader.take(std::popcount(flags));
      for (int i = 0; i < indexFlags; ++i, flags >>= 1) {
        int step = int((flags & 1) + (flags & more & 1));
        more >>= flags & 1;
        indices.add(step, step < 2 || isTruncated);
      }
      indices.quotients = std::min(indices.quotients, indices.wanted);
    }
    indices.readLowBits(reader, indicesBefore);
    runs.readLowBits(reader, runsBefore);
    isLast = !readsIndices && !readsRuns;
  }
}

/// Returns whether the slice is sound.
bool StandardDecoder::readSlice(int runBits) {
  constexpr int kNoRuns = 6, kUncompressed = 7;
  int count = int(reader.take(15)) + 1, indexBits = int(reader.take(3));
  bool isTruncated = reader.take(1), isNew = reader.take(1);
  bool hasRuns = runBits != kNoRuns, isCompressed = indexBits != kUncompressed;
  if (isNew)
    readPalette();
  if (!hasPalette || (hasRuns && runBits > 3) ||
      (isCompressed && indexBits > 5))
    return false;
  indices.start(count, isCompressed ? indexBits : uncompressedBits);
  // A run follows each weight, and one precedes the first of a new palette.
  runs.start(hasRuns ? count + isNew : 0, runBits);
  readRounds(isCompressed, isTruncated);
  if (reader.countLeft() < 0 || indices.complete < count ||
      runs.complete < runs.wanted)
    return false;

  size_t at = weights.size(), zeros = 0;
  for (int64_t run : ArrayRef(runs.values).take_front(runs.wanted))
    zeros += run;
  weights.resize(at + count + zeros);
  at += hasRuns && isNew ? runs.values[0] : 0;
  int64_t largest = 0;
  for (int i = 0; i < count; ++i) {
    largest |= indices.values[i];
    weights[at] = palette[indices.values[i] & (kCodes - 1)];
    at += 1 + (hasRuns ? runs.values[i + isNew] : 0);
  }
  return largest < kCodes;
}

Expected<std::vector<int16_t>> StandardDecoder::decode() {
  constexpr int kEnd = 7;
  while (reader.countLeft() >= 3) {
    int runBits = int(reader.take(3));
    if (runBits == kEnd)
      reader.skipToByte();
    else if (!readSlice(runBits))
      return makeFault("its weight stream is damaged");
  }
  return std::move(weights);
}

Expected<std::vector<int16_t>> decompressStandard(ArrayRef<uint8_t> stream) {
  return StandardDecoder(stream).decode();
}

Expected<std::vector<int16_t>> decompressFast(ArrayRef<uint8_t> stream) {
  constexpr size_t kHeaderBytes = 32, kOffsetBit = 104;
  if (stream.size() < kHeaderBytes)
    return makeFault("its weight stream has no header");
  BitReader header(stream);
  bool isRaw = header.take(1);
  int width = header.take(1) ? 2 : 4;
  header.seek(kOffsetBit);
  int offset = int8_t(header.take(8));
  std::array<int16_t, 16> palette;
  for (int16_t &entry : palette)
    entry = toWeight(header.take(9));

  std::vector<int16_t> weights;
  weights.reserve(stream.size() * (isRaw ? 1 : 8 / width));
  for (uint8_t byte : stream.drop_front(kHeaderBytes)) {
    if (isRaw)
      weights.push_back(int16_t(int8_t(byte) - offset));
    for (int bit = 0; !isRaw && bit < 8; bit += width)
      weights.push_back(palette[byte >> bit & ((1 << width) - 1)]);
  }
  return weights;
}

} // namespace mlir::armedge::npu
