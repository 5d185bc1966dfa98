// An uncompressed slice has a byte for each weight, but its header of 36 bits
// leaves those off the bounds of bytes. So a slice of a single weight goes
// before it. That weight is the fifth entry of a palette of 9 bits, which
// begins a byte, and the two headers together fill 15.

#include "Patch/Packing.h"

#include "Decode/Weights.h"

#include <numeric>

namespace mlir::armedge::npu {

static constexpr int64_t kFrameHeaderBytes = 15, kFirstWeightByte = 9;
static constexpr int64_t kLongestSlice = 1 << 15, kStreamAlignment = 16;

uint8_t encodeWeight(int8_t weight) {
  return std::min(std::abs(weight), int(INT8_MAX)) << 1 | (weight < 0);
}

int64_t boundFrameBytes(int64_t streams, int64_t outputs, int64_t bytes) {
  constexpr int64_t kLeastDepthOfCut = 16;
  return kStreamAlignment *
         (streams * llvm::divideCeilSigned(outputs, kLeastDepthOfCut) +
          bytes / kLongestSlice);
}

/// For `count` weights, of which the first is still to be filled in.
static std::string encodeHeaders(int64_t count) {
  constexpr int kNoRuns = 6, kUncompressed = 7, kEntries = 5;
  std::string bytes(kFrameHeaderBytes, 0);
  int position = 0;
  auto put = [&](int64_t value, int bits) {
    for (int bit = 0; bit < bits; ++bit, ++position)
      bytes[position / 8] =
          char(bytes[position / 8] | (value >> bit & 1) << position % 8);
  };
  auto putHeader = [&](int64_t weights, int entries, int width) {
    put(kNoRuns, 3), put(weights - 1, 15), put(kUncompressed, 3);
    // Not truncated, and with a new palette that has no offset.
    put(0, 1), put(1, 1), put(0, 5);
    put(std::max(entries - 1, 0), 5), put(width - 2, 3);
    position += entries * width;
  };
  putHeader(1, kEntries, 9);
  put(kEntries - 1, 3);
  putHeader(count - 1, 0, 8);
  return bytes;
}

/// No weight gives the byte 1, and no frame has it.
int64_t FramePool::place(StringRef bytes) {
  auto [entry, isNew] = addresses.try_emplace(bytes.str(), constants.size());
  if (isNew) {
    for (uint8_t byte : bytes.bytes())
      constants += char(byte & 1 ? -(byte >> 1) : byte >> 1);
    constants.resize(llvm::alignTo(constants.size(), kStreamAlignment));
  }
  return entry->second;
}

/// The first weight lands on the last byte of the headers, which are written
/// after it.
void Packing::addSlices(ArrayRef<int64_t> sources) {
  int64_t first = sources.front(), count = int64_t(sources.size()) * tileBytes;
  headers[first] = {frames.place(encodeHeaders(count)), end, kFrameHeaderBytes};
  firstWeights[first] = {first, end + kFirstWeightByte, 1};
  end += kFrameHeaderBytes - 1;
  for (int64_t source : sources) {
    weights[source] = {source, end, tileBytes};
    end += tileBytes;
  }
}

Span Packing::addStream(const WeightLayout &layout, int core, int64_t matrix,
                        int64_t firstOutput) {
  tileBytes = layout.outputMicroblock * kWeightRun;
  runsPerBlock = layout.inputBlock / kWeightRun;
  std::vector<int64_t> sources;
  for (auto [output, input] : listU55Tiles(layout, core))
    sources.push_back(tiles.offset + matrix * strides.matrix +
                      core * strides.core + input / kWeightRun * strides.run +
                      (firstOutput + output) / layout.streams * kWeightRun);
  int64_t start = end;
  size_t tilesPerSlice = kLongestSlice / tileBytes;
  for (size_t first = 0; first < sources.size(); first += tilesPerSlice)
    addSlices(ArrayRef(sources).drop_front(first).take_front(tilesPerSlice));
  // Ones end a stream, and pad it.
  int64_t padding = kStreamAlignment - end % kStreamAlignment;
  endings[sources.front()] = {frames.place(std::string(padding, '\xff')), end,
                              padding};
  end += padding;
  return {streams.region, start, end - start};
}

bool Packing::fits() const {
  return end <= streams.offset + streams.size &&
         weights.rbegin()->first + tileBytes <= tiles.offset + tiles.size;
}

/// A kernel copies a grid of runs. This takes the largest that begins with the
/// first move, along two of the ways in which tiles repeat.
PackingCopy Packing::takeLargestCopy(Moves &moves, int sourceRegion) const {
  struct Repeat {
    int64_t step, source = 0, target = 0, count = 1;
  };
  int64_t key = moves.begin()->first;
  Move first = moves.begin()->second;
  SmallVector<Repeat, 4> repeats;
  for (int64_t step :
       {tileBytes, strides.run, runsPerBlock * strides.run, strides.matrix})
    if (auto next = moves.find(key + step);
        next != moves.end() && next->second.source >= first.source &&
        next->second.target > first.target)
      repeats.push_back({step, next->second.source - first.source,
                         next->second.target - first.target});

  auto holds = [&](const Repeat &down, int64_t y, const Repeat &across,
                   int64_t x) {
    auto found = moves.find(key + y * down.step + x * across.step);
    return found != moves.end() && found->second.length == first.length &&
           found->second.source ==
               first.source + y * down.source + x * across.source &&
           found->second.target ==
               first.target + y * down.target + x * across.target;
  };
  Repeat rows{0}, columns{0};
  for (Repeat across : repeats) {
    while (holds(across, 0, across, across.count))
      ++across.count;
    for (Repeat down : repeats) {
      // Rows that met would write some bytes twice.
      int64_t most =
          std::lcm(down.step, across.step) / across.step < across.count
              ? std::lcm(down.step, across.step) / down.step
              : INT64_MAX;
      while (down.count < most &&
             llvm::all_of(
                 llvm::seq(across.count),
                 [&](int64_t x) { return holds(down, down.count, across, x); }))
        ++down.count;
      // The NPU is faster along rows.
      if (std::pair(down.count * across.count, across.count) >
          std::pair(rows.count * columns.count, columns.count))
        rows = down, columns = across;
    }
  }
  for (int64_t y : llvm::seq(rows.count))
    for (int64_t x : llvm::seq(columns.count))
      moves.erase(key + y * rows.step + x * columns.step);
  Size3 shape{rows.count, columns.count, first.length};
  return {{.region = sourceRegion,
           .shape = shape,
           .strides = {rows.source, columns.source},
           .bases = {first.source}},
          {.region = streams.region,
           .shape = shape,
           .strides = {rows.target, columns.target},
           .bases = {first.target}}};
}

std::vector<std::vector<PackingCopy>> Packing::listCopies() const {
  std::vector<std::vector<PackingCopy>> lists;
  for (auto [moves, region] : {std::pair{weights, tiles.region},
                               {endings, kConstantRegion},
                               {headers, kConstantRegion},
                               {firstWeights, tiles.region}})
    for (lists.emplace_back(); !moves.empty();)
      lists.back().push_back(takeLargestCopy(moves, region));
  return lists;
}

} // namespace mlir::armedge::npu
