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

/// The bits of the largest positive magnitude and of the largest negative one.
/// As integers they order as floats do, NaN last, and the loop vectorizes.
static std::pair<int32_t, int32_t> findExtremes(ArrayRef<float> values) {
  int32_t positive = 0, negative = 0;
  for (float value : values) {
    auto bits = std::bit_cast<int32_t>(value);
    positive = std::max(positive, bits);
    negative = std::max(negative, bits ^ INT32_MIN);
  }
  return {positive, negative};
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

void Histogram::countIn(ArrayRef<float> block, int64_t weight) {
  std::array<int32_t, kBlockSize> storage;
  MutableArrayRef bins(storage.data(), block.size());
  auto [lowest, highest] = runVectorized([=] {
    uint32_t belowLowest = UINT32_MAX;
    int32_t highest = 0;
    for (size_t i = 0; i < block.size(); ++i) {
      int32_t bin = bins[i] = getBin(block[i]);
      belowLowest = std::min(belowLowest, uint32_t(bin) - 1);
      highest = std::max(highest, bin);
    }
    return std::pair(int32_t(belowLowest + 1), highest);
  });
  if (highest == 0)
    return;
  makeRoom(lowest, highest);
  // Were zeros counted in one place, each would wait for the one before.
  runVectorized([bins, offset = int32_t(kBlockSize) - firstBin] {
    for (int32_t i = 0; i < int32_t(bins.size()); ++i)
      bins[i] = bins[i] == 0 ? i : bins[i] + offset;
  });
  // Eight indices are read ahead of their counts, which halves the time.
  size_t next = 0;
  for (int64_t *count = counts.data(); next + 8 <= bins.size(); next += 8) {
    std::array<uint64_t, 4> pairs;
    std::memcpy(pairs.data(), &bins[next], sizeof(pairs));
    for (uint64_t pair : pairs) {
      count[uint32_t(pair)] += weight;
      count[pair >> 32] += weight;
    }
  }
  for (int32_t index : bins.drop_front(next))
    counts[index] += weight;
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
  SmallVector<std::pair<int32_t, int32_t>> blocks(
      llvm::divideCeil(values.size(), kBlockSize));
  auto getBlock = [values](size_t index) {
    return values.drop_front(index * kBlockSize).take_front(kBlockSize);
  };
  runVectorized([&] {
    for (auto [index, extremes] : llvm::enumerate(blocks))
      extremes = findExtremes(getBlock(index));
  });
  int32_t positive = 0, negative = 0;
  for (auto [blockPositive, blockNegative] : blocks) {
    positive = std::max(positive, blockPositive);
    negative = std::max(negative, blockNegative);
  }
  if (std::max(positive, negative) >= std::bit_cast<int32_t>(kMaskMagnitude))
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

  // The tails decide a range, so they are counted in full, and the bulk from a
  // sample. A prime stride keeps that from falling on the same channels.
  static constexpr size_t kStrides[] = {1, 3, 7, 13, 31, 61};
  size_t stride = 1;
  for (size_t candidate : kStrides)
    if (candidate * kSampledBlocks <= blocks.size())
      stride = candidate;
  static constexpr int32_t kOctave = 1 << 23;
  for (auto [index, extremes] : llvm::enumerate(blocks)) {
    if (extremes.first > std::max(positive - kOctave, 0) ||
        extremes.second > std::max(negative - kOctave, 0))
      countIn(getBlock(index), 1);
    else if (index % stride == 0)
      countIn(getBlock(index), stride);
  }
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
