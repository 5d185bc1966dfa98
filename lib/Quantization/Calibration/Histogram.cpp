#include "Calibration/Histogram.h"
#include "armedge/Support/Vectorize.h"
#include <bit>
#include <cstring>

namespace mlir::armedge {

// A bin is named by a float's sign, its exponent and the first five bits of its
// fraction. Magnitudes below about 2^-46 count as zero.
static constexpr int kDroppedBits = 18;
static constexpr int32_t getKey(float magnitude) {
  return std::bit_cast<int32_t>(magnitude) >> kDroppedBits;
}
static constexpr int32_t kFirstKey = getKey(0x1p-46F);

/// Twice the key, counted from the first, plus 1 for a negative value. 0 is for
/// zeros.
static int32_t getBin(float value) {
  int32_t key = getKey(std::abs(value)) - kFirstKey;
  // With a branch, loops would not vectorize.
  return (2 * key + int32_t(std::signbit(value))) & (-key >> 31);
}

static constexpr size_t kBlockSize = 64;
/// Of the blocks without a large value, a big tensor gives about this many.
static constexpr size_t kSampledBlocks = 64;

namespace {

/// Magnitudes as bits. As integers they order as floats do, NaN last, and loops
/// over them vectorize.
struct Extremes {
  int32_t positive, negative;
  /// Of those that do not count as zero.
  int32_t smallest;
};

/// Counts one tensor. The tails decide a range, so they are counted in full,
/// and the bulk from a sample. Its methods are inlined, so that they are
/// compiled for the caller's instruction set.
class Counter {
public:
  Counter(size_t size, Extremes extremes, int64_t *counts, int32_t firstBin)
      : positiveBulk(std::max(extremes.positive - kOctave, 0)),
        negativeBulk(std::max(extremes.negative - kOctave, 0)), counts(counts),
        offset(int32_t(kBlockSize) - firstBin) {
    // A prime stride keeps the sample from falling on the same channels.
    for (size_t candidate : {3, 7, 13, 31, 61})
      if (candidate * kSampledBlocks <= llvm::divideCeil(size, kBlockSize))
        stride = candidate;
  }

  [[gnu::always_inline]] void count(ArrayRef<float> values) const {
    // Whole blocks have a known length, so their loops unroll.
    size_t numWhole = values.size() / kBlockSize;
    for (size_t index = 0; index < numWhole; ++index)
      countBlock(values.slice(index * kBlockSize, kBlockSize), index);
    countBlock(values.drop_front(numWhole * kBlockSize), numWhole);
  }

private:
  static constexpr int32_t kOctave = 1 << 23;

  [[gnu::always_inline]] bool reachesTail(ArrayRef<float> block) const {
    int32_t margins = 0;
    for (float value : block) {
      auto bits = std::bit_cast<int32_t>(value);
      margins |= (positiveBulk - std::max(bits, 0)) |
                 (negativeBulk - std::max(bits ^ INT32_MIN, 0));
    }
    return margins < 0;
  }

  [[gnu::always_inline]] void countBlock(ArrayRef<float> block,
                                         size_t index) const {
    int64_t weight = stride == 1 || reachesTail(block) ? 1 : int64_t(stride);
    if (weight > 1 && index % stride != 0)
      return;
    std::array<uint32_t, kBlockSize> places;
    // Were zeros counted in one place, each would wait for the one before.
    for (int32_t i = 0; i < int32_t(block.size()); ++i) {
      int32_t bin = getBin(block[i]);
      places[i] = bin == 0 ? i : bin + offset;
    }
    // Eight places are read ahead of their counts, which halves the time.
    size_t next = 0;
    for (; next + 8 <= block.size(); next += 8) {
      std::array<uint64_t, 4> pairs;
      std::memcpy(pairs.data(), &places[next], sizeof(pairs));
      for (uint64_t pair : pairs) {
        counts[uint32_t(pair)] += weight;
        counts[pair >> 32] += weight;
      }
    }
    for (; next < block.size(); ++next)
      counts[places[next]] += weight;
  }

  int32_t positiveBulk, negativeBulk;
  int64_t *counts;
  int32_t offset;
  size_t stride = 1;
};

} // namespace

static Extremes findExtremes(ArrayRef<float> values) {
  static constexpr uint32_t kLeast = (kFirstKey + 1) << kDroppedBits;
  int32_t positive = 0, negative = 0;
  uint32_t aboveLeast = INT32_MAX - kLeast;
  for (float value : values) {
    auto bits = std::bit_cast<int32_t>(value);
    positive = std::max(positive, bits);
    negative = std::max(negative, bits ^ INT32_MIN);
    // Zeros wrap around.
    aboveLeast = std::min(aboveLeast, uint32_t(bits & INT32_MAX) - kLeast);
  }
  return {positive, negative, int32_t(kLeast + aboveLeast)};
}

static void keepLargest(SmallVectorImpl<float> &largest, float value) {
  static constexpr size_t kNumKept = 6;
  largest.insert(llvm::upper_bound(largest, value, std::greater()), value);
  largest.truncate(std::min(largest.size(), kNumKept));
}

/// The mean of the exponential tail from which `largest` would be drawn.
static double estimateTail(ArrayRef<float> largest) {
  // A tie shows a hard limit, such as that of pixels or of a clamp.
  if (largest.size() < 2 || largest[0] == largest[1])
    return 0;
  double excess = 0;
  for (float value : largest)
    excess += value - largest.back();
  // One outlier among few samples must not claim many of the codes.
  return std::min(excess / double(largest.size() - 1), largest.front() / 9.0);
}

std::vector<Histogram::Bin> Histogram::getUnseenBins() const {
  // In units of the tail's mean. One value is expected beyond each extreme.
  static constexpr Bin kTail[] = {
      {0.4, 0.6}, {1.4, 0.27}, {2.6, 0.1}, {4.5, 0.03}};
  std::vector<Bin> bins;

  if (double tail = estimateTail(troughs); tail > 0)
    for (Bin bin : llvm::reverse(kTail))
      bins.push_back({low - bin.value * tail, bin.count});
  if (double tail = estimateTail(peaks); tail > 0)
    for (Bin bin : kTail)
      bins.push_back({high + bin.value * tail, bin.count});
  return bins;
}

void Histogram::makeRoom(int32_t lowest, int32_t highest) {
  static constexpr int32_t kBinsAtOnce = 256;
  int32_t first = llvm::alignDown(lowest, kBinsAtOnce);
  if (counts.size() == kBlockSize)
    firstBin = first;
  if (first < firstBin) {
    counts.insert(counts.begin() + kBlockSize, firstBin - first, 0);
    firstBin = first;
  }
  size_t size = kBlockSize + llvm::alignTo(highest + 1, kBinsAtOnce) - firstBin;
  counts.resize(std::max(counts.size(), size));
}

void Histogram::addWithMasks(ArrayRef<float> values) {
  std::vector<float> ordinary;
  for (float value : values) {
    sawNan |= std::isnan(value);
    sawLowMask |= value <= -kMaskMagnitude;
    sawHighMask |= value >= kMaskMagnitude;
    if (std::abs(value) < kMaskMagnitude)
      ordinary.push_back(value);
  }
  add(ordinary);
}

void Histogram::add(ArrayRef<float> values) {
  Extremes extremes = runVectorized([=] { return findExtremes(values); });
  auto [positive, negative, smallest] = extremes;
  int32_t largest = std::max(positive, negative);
  if (largest >= std::bit_cast<int32_t>(kMaskMagnitude))
    return addWithMasks(values);

  counts.resize(std::max(counts.size(), kBlockSize));
  count += values.size();
  sawFraction = sawFraction || llvm::any_of(values, [](float value) {
                  return value != 0 && value != std::trunc(value);
                });
  keepLargest(peaks, std::bit_cast<float>(positive));
  keepLargest(troughs, std::bit_cast<float>(negative));
  high = std::max(high, std::bit_cast<float>(positive));
  low = std::min(low, -std::bit_cast<float>(negative));

  if (largest < smallest)
    return;
  makeRoom(getBin(std::bit_cast<float>(smallest)),
           getBin(-std::bit_cast<float>(largest)));
  runVectorized([=, this] {
    Counter(values.size(), extremes, counts.data(), firstBin).count(values);
  });
}

std::vector<Histogram::Bin> Histogram::getBins() const {
  std::vector<Bin> bins;
  if (counts.empty())
    return bins;
  ArrayRef<int64_t> used = ArrayRef(counts).drop_front(kBlockSize);
  auto append = [&](size_t index) {
    int32_t key = kFirstKey + (firstBin + int32_t(index)) / 2;
    auto middle =
        std::bit_cast<float>((key << kDroppedBits) + (1 << (kDroppedBits - 1)));
    if (used[index] > 0)
      bins.push_back({std::clamp(index % 2 ? -middle : middle, low, high),
                      double(used[index])});
  };
  for (size_t end = used.size(); end > 0; end -= 2)
    append(end - 1);
  for (size_t index = 0; index < used.size(); index += 2)
    append(index);
  return bins;
}

} // namespace mlir::armedge
