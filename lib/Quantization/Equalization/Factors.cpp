#include "Equalization/Factors.h"
#include "Equalization/ReaderNoise.h"

namespace mlir::armedge {

/// The factor beyond which each channel would come near a clamp, or would widen
/// the range that all share.
static std::vector<double> findLimits(const ChannelPath &path,
                                      const PathStatistics &statistics) {
  const ChannelStatistics &tensor = statistics.at(path.getTensor());
  std::vector<double> limits(tensor.channels.size(), INFINITY);
  auto keepWithin = [&](const ChannelStatistics &seen, double bound) {
    for (auto [limit, channel] : llvm::zip_equal(limits, seen.channels))
      if (channel.reach > 0)
        limit = std::min(limit, std::max(bound / channel.reach, 1.0));
  };
  keepWithin(tensor, 2 * tensor.getWidest());
  for (const ChannelPath::Cut &cut : path.cuts)
    keepWithin(statistics.at(cut.result), cut.bound / 2);
  return limits;
}

std::vector<double> chooseFactors(const ChannelPath &path,
                                  const PathStatistics &ofFew,
                                  const PathStatistics &ofAll) {
  const ChannelStatistics &statistics = ofFew.at(path.getTensor());
  double widest = statistics.getWidest();
  if (widest == 0 || !std::isfinite(widest))
    return {};
  // A clamp must not come to cut what it did not, on other data either.
  double ceiling = widest;
  for (const ChannelPath::Cut &cut : path.cuts)
    ceiling = std::min(ceiling, cut.bound / 2);
  std::vector<double> limits = findLimits(path, ofAll);
  static constexpr double kMaxRatio = 64;
  auto getFactors = [&](double strength) {
    std::vector<double> factors;
    for (const ChannelStatistics::Channel &channel : statistics.channels) {
      double reach = channel.estimateReach(widest);
      factors.push_back(
          std::pow(std::clamp(ceiling / reach, 1.0, kMaxRatio), strength));
    }
    for (auto [factor, limit] : llvm::zip_equal(factors, limits))
      factor = std::min(factor, limit);
    return factors;
  };

  std::vector<ReaderNoise> readers;
  for (const ChannelPath::Reader &reader : path.readers)
    readers.emplace_back(reader.op, statistics.channels.size());
  auto estimate = [&](ArrayRef<double> factors) {
    double noise = 0;
    for (const ReaderNoise &reader : readers) {
      double step = (statistics.hasNegative ? 2 * widest : widest) /
                    double(llvm::maxUIntN(reader.scheme.activationBits));
      for (auto [channel, factor, energy] :
           llvm::zip_equal(statistics.channels, factors, reader.energies))
        noise += energy * step * step / (factor * factor) *
                 double(channel.nonzero) / double(statistics.count);
      noise += reader.ofWeights(statistics, factors);
    }
    return noise;
  };

  double leastNoise = kWorthwhileNoise * estimate(getFactors(0));
  std::vector<double> best;
  for (double strength : {0.25, 0.5, 0.75}) {
    std::vector<double> factors = getFactors(strength);
    if (double noise = estimate(factors); noise < leastNoise) {
      leastNoise = noise;
      best = std::move(factors);
    }
  }
  return best;
}

} // namespace mlir::armedge
