// A stream holds the weights in the order in which the NPU consumes them,
// padded with zeros. That the count comes out, and that all padding is zero,
// checks the layout against the stream.

#include "Decode/Weights.h"

#include "Decode/WeightCodecs.h"
#include "llvm/Support/Endian.h"

namespace mlir::armedge::npu {

/// A tap that pads a subkernel.
static constexpr int64_t kNoTap = -1;
/// The NPU cuts a kernel into subkernels of this span, dilation included.
static constexpr int64_t kSubkernelSpan = 8;

using Subkernel = std::vector<int64_t>;

namespace {
/// Takes runs of input channels from the streams, and puts them in place.
class Unpacker {
public:
  Unpacker(const WeightLayout &layout, ArrayRef<std::vector<int16_t>> streams)
      : layout(layout), taps(layout.taps[Y] * layout.taps[X]),
        left(streams.begin(), streams.end()),
        weights(layout.outputs * taps * layout.inputs) {}

  void take(int stream, int64_t output, int64_t tap, int64_t input,
            int64_t count) {
    if (isShort |= int64_t(left[stream].size()) < count; isShort)
      return;
    const int16_t *values = left[stream].data();
    left[stream] = left[stream].drop_front(count);
    int64_t real = output >= layout.outputs || tap == kNoTap
                       ? 0
                       : std::clamp<int64_t>(layout.inputs - input, 0, count);
    if (real > 0)
      std::copy_n(values, real,
                  &weights[(output * taps + tap) * layout.inputs + input]);
    for (int64_t i = real; i < count; ++i)
      padding |= values[i];
  }

  const WeightLayout &layout;
  int64_t taps;
  SmallVector<ArrayRef<int16_t>, 4> left;
  std::vector<int16_t> weights;
  bool isShort = false;
  int padding = 0;
};
} // namespace

static void padTaps(Subkernel &taps, int64_t multiple) {
  taps.resize(llvm::alignTo(taps.size(), multiple), kNoTap);
}

//===----------------------------------------------------------------------===//
// U55 and U65
//===----------------------------------------------------------------------===//

static std::vector<Subkernel> listU55Subkernels(const WeightLayout &layout) {
  auto [height, width] = layout.taps;
  int64_t rows = kSubkernelSpan / layout.dilation[Y];
  int64_t columns = kSubkernelSpan / layout.dilation[X];
  std::vector<Subkernel> subkernels;
  for (int64_t top = 0; top < height; top += rows)
    for (int64_t left = 0; left < width; left += columns) {
      Subkernel &taps = subkernels.emplace_back();
      for (int64_t y = top; y < std::min(top + rows, height); ++y)
        for (int64_t x = left; x < std::min(left + columns, width); ++x)
          taps.push_back(y * width + x);
      if (layout.isDepthwise || layout.isPartKernelFirst)
        padTaps(taps, layout.isPartKernelFirst && layout.hasWideInput ? 2 : 4);
    }
  return subkernels;
}

/// With two cores, each has every other channel, and half of each block.
template <typename Taker>
static void unpackU55Core(const WeightLayout &layout, int core, Taker &out) {
  auto getShare = [&](int64_t count) {
    return (count - core + layout.streams - 1) / layout.streams;
  };
  int64_t outputs = getShare(layout.outputs), micro = layout.outputMicroblock;
  int64_t block = getShare(layout.outputBlock);
  int64_t run = layout.isDepthwise ? 1 : 8;
  // Part-kernel-first goes over all taps for each run of input channels.
  int64_t pass = layout.isPartKernelFirst ? run : layout.inputBlock;
  std::vector<Subkernel> subkernels = listU55Subkernels(layout);

  auto unpackPass = [&](int64_t first, int64_t start, const Subkernel &taps) {
    for (int64_t group = first; group < std::min(first + block, outputs);
         group += micro)
      for (int64_t tap : taps)
        for (int64_t input = start; input < start + pass; input += run)
          for (int64_t lane = group; lane < group + micro; ++lane)
            out.take(core, lane * layout.streams + core, tap, input, run);
  };
  for (int64_t first = 0; first < outputs && !out.isShort; first += block)
    for (int64_t start = 0; start < layout.inputs; start += layout.inputBlock)
      for (const Subkernel &taps : subkernels)
        for (int64_t input = start;
             input < std::min(start + layout.inputBlock, layout.inputs);
             input += pass)
          unpackPass(first, input, taps);
}

std::vector<std::pair<int64_t, int64_t>>
listU55Tiles(const WeightLayout &layout, int core) {
  struct Lister {
    void take(int, int64_t output, int64_t, int64_t input, int64_t) {
      if (runs++ % lanes == 0)
        tiles.emplace_back(output, input);
    }

    int64_t lanes, runs = 0;
    std::vector<std::pair<int64_t, int64_t>> tiles;
    bool isShort = false;
  } lister{layout.outputMicroblock};
  unpackU55Core(layout, core, lister);
  return std::move(lister.tiles);
}

//===----------------------------------------------------------------------===//
// U85
//===----------------------------------------------------------------------===//

static int64_t getTapGroup(const WeightLayout &layout) {
  if (layout.isPartKernelFirst)
    return layout.hasWideInput || layout.isSparse ? 10 : 5;
  return layout.isDepthwise ? 10 : 1;
}

static int64_t getInputMicroblock(const WeightLayout &layout) {
  bool isHalved =
      layout.isPartKernelFirst && layout.hasWideInput && !layout.isSparse;
  return isHalved ? layout.inputBlock / 2 : layout.inputBlock;
}

/// The taps go by the phases of the stride, in rows that run to and fro.
static Subkernel listU85Taps(const WeightLayout &layout, Size2 first,
                             Size2 end) {
  Size2 step = layout.isPartKernelFirst || layout.isDepthwise ? layout.stride
                                                              : Size2{1, 1};
  Subkernel taps;
  for (int64_t top = first[Y]; top < first[Y] + step[Y]; ++top)
    for (int64_t left = first[X]; left < first[X] + step[X]; ++left)
      for (int64_t y = top, row = 0; y < end[Y]; y += step[Y], ++row) {
        size_t rowStart = taps.size();
        for (int64_t x = left; x < end[X]; x += step[X])
          taps.push_back(y * layout.taps[X] + x);
        if (row % 2)
          std::reverse(taps.begin() + rowStart, taps.end());
      }
  int64_t group = getTapGroup(layout);
  padTaps(taps, group);
  if (layout.isDepthwise && (layout.hasWideInput || layout.macs > 256))
    for (int64_t at = taps.size(); at > 0; at -= group)
      taps.insert(taps.begin() + at, layout.macs <= 512 ? 2 : 6, kNoTap);
  return taps;
}

static std::vector<Subkernel> listU85Subkernels(const WeightLayout &layout) {
  auto [height, width] = layout.taps;
  int64_t rows = kSubkernelSpan / layout.dilation[Y];
  int64_t columns = kSubkernelSpan / layout.dilation[X];
  std::vector<Subkernel> subkernels;
  for (int64_t left = 0; left < width; left += columns)
    for (int64_t top = 0; top < height; top += rows)
      subkernels.push_back(listU85Taps(
          layout, {top, left},
          {std::min(top + rows, height), std::min(left + columns, width)}));
  return subkernels;
}

static void unpackU85(const WeightLayout &layout, Unpacker &out) {
  int64_t micro = layout.outputMicroblock, pass = getInputMicroblock(layout);
  int64_t run = layout.isDepthwise ? 1 : layout.isSparse ? 16 : 8;
  std::vector<Subkernel> subkernels = listU85Subkernels(layout);
  std::vector<int64_t> starts;
  for (int64_t start = 0; start < layout.inputs; start += layout.inputBlock)
    starts.push_back(start);

  auto unpackPass = [&](int64_t first, int64_t start, const Subkernel &taps) {
    for (int64_t group = first;
         group < std::min(first + layout.outputBlock, layout.outputs);
         group += micro)
      for (int64_t tap : taps)
        for (int64_t input = start; input < start + pass; input += run)
          // The decoders take four lanes each, in turn.
          for (int64_t lane = 0; lane < micro; ++lane)
            out.take(int(lane / 4) & (layout.streams - 1), group + lane, tap,
                     input, run);
  };
  for (int64_t first = 0; first < layout.outputs && !out.isShort;
       first += layout.outputBlock) {
    for (int64_t start : starts)
      for (const Subkernel &taps : subkernels)
        for (int64_t input = start;
             input < std::min(start + layout.inputBlock, layout.inputs);
             input += pass)
          unpackPass(first, input, taps);
    // The next block begins with the inputs that are still in the buffer.
    std::ranges::reverse(starts);
  }
}

/// The one stream of the fast format holds the decoders' shares in turns.
static std::vector<std::vector<int16_t>> dealOut(const WeightLayout &layout,
                                                 ArrayRef<int16_t> values) {
  std::vector<std::vector<int16_t>> shares(layout.streams);
  size_t turn = layout.outputMicroblock * getInputMicroblock(layout) *
                getTapGroup(layout) / layout.streams;
  for (size_t at = 0; at < values.size(); at += turn)
    llvm::append_range(shares[at / turn % shares.size()],
                       values.drop_front(at).take_front(turn));
  return shares;
}

static bool isSparse(ArrayRef<int16_t> values) {
  for (size_t at = 0; at + 4 <= values.size(); at += 4)
    if (llvm::count(values.slice(at, 4), 0) < 2)
      return false;
  return true;
}

//===----------------------------------------------------------------------===//
// Both
//===----------------------------------------------------------------------===//

Expected<std::vector<int16_t>> decodeWeights(const WeightLayout &layout,
                                             const Streams &streams) {
  std::vector<std::vector<int16_t>> shares;
  double count = 0;
  for (ArrayRef<uint8_t> stream : streams) {
    if (Error error =
            (layout.isFast ? decompressFast : decompressStandard)(stream)
                .moveInto(shares.emplace_back()))
      return error;
    count += double(shares.back().size());
  }
  auto makeCountFault = [&](StringRef comparison) {
    return makeFault("its weight stream holds {0:f0} values, which is too {1}",
                     count, comparison);
  };
  if (count < double(layout.outputs * layout.inputs) *
                  double(layout.taps[Y] * layout.taps[X]))
    return makeCountFault("few");
  if (layout.isFast)
    shares = dealOut(layout, shares.front());

  Unpacker out(layout, shares);
  if (layout.family == Family::U85)
    unpackU85(layout, out);
  else
    for (size_t core = 0; core < shares.size(); ++core)
      unpackU55Core(layout, int(core), out);
  if (out.isShort)
    return makeCountFault("few");
  // The fast format fills its last 32 bytes with anything.
  for (ArrayRef<int16_t> rest : out.left)
    if (layout.isFast ? rest.size() >= 128
                      : llvm::count(rest, 0) != int64_t(rest.size()))
      return makeCountFault("many");
  if (out.padding)
    return makeFault("its weight stream has values where padding belongs");
  for (auto [share, rest] : llvm::zip(shares, out.left))
    if (layout.isSparse && !isSparse(ArrayRef(share).drop_back(rest.size())))
      return makeFault("its weights are denser than the 2:4 that it claims");
  return std::move(out.weights);
}

Expected<std::vector<ChannelScale>> decodeScales(const ScaleRecords &format,
                                                 const Streams &streams,
                                                 int64_t channels) {
  using llvm::support::endian::read64le;
  std::vector<ChannelScale> scales;
  scales.reserve(channels);
  for (size_t channel = 0; channel < size_t(channels); ++channel) {
    ArrayRef<uint8_t> stream = streams[channel % streams.size()];
    size_t at = channel / streams.size() * ScaleRecords::kBytes;
    if (at + ScaleRecords::kBytes > stream.size())
      return makeFault("its scale stream ends before channel {0}", channel);
    const uint8_t *record = &stream[at];
    scales.push_back({llvm::SignExtend64(read64le(record), format.biasBits),
                      int64_t(read64le(record + 2) >> (format.biasBits - 16) &
                              llvm::maxUIntN(format.multiplierBits)),
                      record[format.shiftByte] & 63});
  }
  return scales;
}

} // namespace mlir::armedge::npu
