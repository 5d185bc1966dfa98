#include "Equalization/ChannelStatistics.h"
#include "armedge/Kernels/StatisticsLoops.h"

namespace mlir::armedge {

ChannelStatistics ChannelStatistics::of(const HostTensor &tensor,
                                        int64_t axis) {
  std::vector<Moments> moments(tensor.getDim(axis));
  StatisticsLoops::get().addMoments(
      tensor.values<float>(),
      countElements(tensor.getShape().drop_front(axis + 1)), moments);
  ChannelStatistics statistics;
  for (auto [reach, sum, sumOfSquares, nonzero, negative] : moments) {
    statistics.channels.push_back(
        {reach, INFINITY, sum, sumOfSquares, nonzero});
    statistics.count = tensor.getNumElements() / tensor.getDim(axis);
    statistics.hasNegative |= negative > 0;
  }
  return statistics;
}

ChannelStatistics ChannelStatistics::withExtremes(const HostTensor &tensor,
                                                  int64_t axis, double floor) {
  HostTensor cut = HostTensor::allocate(DType::F32, tensor.getShape());
  size_t channels = tensor.getDim(axis);
  size_t length = countElements(tensor.getShape().drop_front(axis + 1));
  std::vector<float> lows(channels), highs(channels);
  ArrayRef<float> from = tensor.values<float>();
  MutableArrayRef<float> to = cut.mutableValues<float>();
  for (size_t at = 0; at < from.size();)
    for (auto [lowest, highest] : llvm::zip_equal(lows, highs)) {
      float low = lowest, high = highest;
      for (size_t end = at + length; at < end; ++at) {
        float value = to[at] = std::max(from[at], float(floor));
        low = std::min(low, value);
        high = std::max(high, value);
      }
      lowest = low;
      highest = high;
    }
  ChannelStatistics statistics = of(cut, axis);
  for (auto [channel, low, high] :
       llvm::zip_equal(statistics.channels, lows, highs))
    channel.extremes = {low, high};
  return statistics;
}

void ChannelStatistics::scale(ArrayRef<double> factors) {
  for (auto [channel, factor] : llvm::zip_equal(channels, factors)) {
    channel.reach *= float(factor);
    channel.quietest *= float(factor);
    channel.sum *= factor;
    channel.sumOfSquares *= factor * factor;
    channel.extremes = {channel.extremes.low * factor,
                        channel.extremes.high * factor};
  }
}

void ChannelStatistics::merge(const ChannelStatistics &other) {
  channels.resize(other.channels.size());
  for (auto [mine, theirs] : llvm::zip_equal(channels, other.channels)) {
    mine.reach = std::max(mine.reach, theirs.reach);
    mine.quietest = std::min({mine.quietest, theirs.quietest, theirs.reach});
    mine.sum += theirs.sum;
    mine.sumOfSquares += theirs.sumOfSquares;
    mine.nonzero += theirs.nonzero;
    mine.extremes = mine.extremes.unite(theirs.extremes);
  }
  count += other.count;
  hasNegative |= other.hasNegative;
}

double ChannelStatistics::getWidest() const {
  double widest = 0;
  for (const Channel &channel : channels)
    widest = std::max<double>(widest, channel.reach);
  return widest;
}

bool ChannelStatistics::isErratic() const {
  static constexpr double kSilence = 1.0 / 16;
  // A few such channels are found in any large model.
  static constexpr size_t kRare = 16;
  double wide = getWidest() / 2;
  size_t erratic = llvm::count_if(channels, [&](const Channel &channel) {
    return channel.reach >= wide && channel.quietest < channel.reach * kSilence;
  });
  return erratic * kRare > channels.size();
}

} // namespace mlir::armedge
