#include "Ranges/Histogram.h"
#include "armedge/Kernels/StatisticsLoops.h"
#include <bit>

namespace mlir::armedge {

using float_bins::getBin, float_bins::kBlockSize;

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

void Histogram::addWithInfinities(ArrayRef<float> values) {
  std::vector<float> ordinary;
  for (float value : values) {
    sawNan |= std::isnan(value);
    sawLowInfinity |= value <= -kInfiniteMagnitude;
    sawHighInfinity |= value >= kInfiniteMagnitude;
    if (std::abs(value) < kInfiniteMagnitude)
      ordinary.push_back(value);
  }
  add(ordinary);
}

void Histogram::add(ArrayRef<float> values) {
  const StatisticsLoops &loops = StatisticsLoops::get();
  float_bins::Extremes extremes = loops.findExtremes(values);
  auto [positive, negative, smallest] = extremes;
  int32_t largest = std::max(positive, negative);
  if (largest >= std::bit_cast<int32_t>(kInfiniteMagnitude))
    return addWithInfinities(values);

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
  loops.countBins(values, extremes, counts.data(), firstBin);
}

std::vector<Histogram::Bin> Histogram::getBins() const {
  std::vector<Bin> bins;
  if (counts.empty())
    return bins;
  ArrayRef<int64_t> used = ArrayRef(counts).drop_front(kBlockSize);
  auto append = [&](size_t index) {
    float middle = float_bins::getMiddle(firstBin + int32_t(index));
    if (used[index] > 0)
      bins.push_back({std::clamp(middle, low, high), double(used[index])});
  };
  for (size_t end = used.size(); end > 0; end -= 2)
    append(end - 1);
  for (size_t index = 0; index < used.size(); index += 2)
    append(index);
  return bins;
}

} // namespace mlir::armedge
