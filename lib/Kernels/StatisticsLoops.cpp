#include "armedge/Kernels/StatisticsLoops.h"
#include "llvm/Support/MathExtras.h"

#include <cstring>
#include <numeric>

#define HWY_TARGET_INCLUDE "StatisticsLoops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace mlir::armedge::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using namespace float_bins;

/// Of the blocks without a large value, a big tensor gives about this many.
constexpr size_t kSampledBlocks = 64;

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

  HWY_INLINE void count(ArrayRef<float> values) const {
    // Whole blocks have a known length, so their loops unroll.
    size_t numWhole = values.size() / kBlockSize;
    for (size_t index = 0; index < numWhole; ++index)
      countBlock(values.slice(index * kBlockSize, kBlockSize), index);
    countBlock(values.drop_front(numWhole * kBlockSize), numWhole);
  }

private:
  static constexpr int32_t kOctave = 1 << 23;

  HWY_INLINE bool reachesTail(ArrayRef<float> block) const {
    int32_t margins = 0;
    for (float value : block) {
      auto bits = std::bit_cast<int32_t>(value);
      margins |= (positiveBulk - std::max(bits, 0)) |
                 (negativeBulk - std::max(bits ^ INT32_MIN, 0));
    }
    return margins < 0;
  }

  HWY_INLINE void countBlock(ArrayRef<float> block, size_t index) const {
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

void countBins(ArrayRef<float> values, Extremes extremes, int64_t *counts,
               int32_t firstBin) {
  Counter(values.size(), extremes, counts, firstBin).count(values);
}

Extremes findExtremes(ArrayRef<float> values) {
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

HWY_INLINE void addToSum(ArrayRef<float> values, double &sum) {
  // A fixed number of lanes rounds alike on every CPU.
  constexpr size_t kLanes = 16;
  std::array<float, kLanes> lanes{};
  size_t index = 0;
  for (; index + kLanes <= values.size(); index += kLanes)
    for (size_t lane = 0; lane < kLanes; ++lane)
      lanes[lane] += values[index + lane];
  if (index > 0)
    sum += std::accumulate(lanes.begin(), lanes.end(), 0.0);
  for (float value : values.drop_front(index))
    sum += value;
}

void addSums(ArrayRef<float> values, size_t length,
             MutableArrayRef<double> channels) {
  for (; !values.empty(); values = values.drop_front(length * channels.size()))
    // Channels that come last vectorize across each other.
    if (length == 1)
      for (size_t c = 0; c < channels.size(); ++c)
        channels[c] += values[c];
    else
      for (size_t c = 0; c < channels.size(); ++c)
        addToSum(values.slice(c * length, length), channels[c]);
}

HWY_INLINE void addRun(ArrayRef<float> values, Moments &moments) {
  hn::ScalableTag<double> wide;
  hn::Rebind<float, decltype(wide)> d;
  if (size_t lanes = hn::Lanes(d); values.size() >= 2 * lanes) {
    auto largest = hn::Zero(d);
    auto sums = hn::Zero(wide), squares = hn::Zero(wide);
    size_t nonzero = 0, negative = 0;
    for (; values.size() >= lanes; values = values.drop_front(lanes)) {
      auto x = hn::LoadU(d, values.data());
      largest =
          hn::IfThenElse(hn::Gt(hn::Abs(x), largest), hn::Abs(x), largest);
      sums = hn::Add(sums, hn::PromoteTo(wide, x));
      squares = hn::Add(squares, hn::PromoteTo(wide, hn::Mul(x, x)));
      nonzero += lanes - hn::CountTrue(d, hn::Eq(x, hn::Zero(d)));
      negative += hn::CountTrue(d, hn::Lt(x, hn::Zero(d)));
    }
    moments.largestMagnitude = std::max(
        moments.largestMagnitude, hn::GetLane(hn::MaxOfLanes(d, largest)));
    moments.sum += hn::GetLane(hn::SumOfLanes(wide, sums));
    moments.sumOfSquares += hn::GetLane(hn::SumOfLanes(wide, squares));
    moments.nonzero += int64_t(nonzero);
    moments.negative += int64_t(negative);
  }
  for (float value : values) {
    moments.largestMagnitude =
        std::max(moments.largestMagnitude, std::abs(value));
    moments.sum += value;
    moments.sumOfSquares += value * value;
    moments.nonzero += value != 0;
    moments.negative += value < 0;
  }
}

void addMoments(ArrayRef<float> values, size_t length,
                MutableArrayRef<Moments> channels) {
  while (!values.empty())
    for (Moments &channel : channels) {
      addRun(values.take_front(length), channel);
      values = values.drop_front(length);
    }
}

[[maybe_unused]] StatisticsLoops listStatisticsLoops() {
  return {findExtremes, countBins, addSums, addMoments};
}

} // namespace
} // namespace mlir::armedge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mlir::armedge {

HWY_EXPORT(listStatisticsLoops);

const StatisticsLoops &StatisticsLoops::get() {
  static const StatisticsLoops loops =
      HWY_DYNAMIC_DISPATCH(listStatisticsLoops)();
  return loops;
}

} // namespace mlir::armedge
#endif // HWY_ONCE
