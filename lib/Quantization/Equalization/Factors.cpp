#include "Equalization/Factors.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Kernels/StatisticsLoops.h"
#include "armedge/Quantization/Assignment.h"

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

void ChannelStatistics::merge(const ChannelStatistics &other) {
  channels.resize(other.channels.size());
  for (auto [mine, theirs] : llvm::zip_equal(channels, other.channels)) {
    mine.reach = std::max(mine.reach, theirs.reach);
    mine.quietest = std::min({mine.quietest, theirs.quietest, theirs.reach});
    mine.sum += theirs.sum;
    mine.sumOfSquares += theirs.sumOfSquares;
    mine.nonzero += theirs.nonzero;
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

namespace {
/// What the noise in a reader's result depends on.
class ReaderNoise {
public:
  ReaderNoise(WeightedOpInterface reader, size_t channels)
      : scheme(getScheme(reader)), energies(channels) {
    HostTensor weights = getStoredValues(reader.getWeight());
    inputsPerOutput = weights.getDim(1);
    taps = countElements(weights.getShape().drop_front(2));
    reader.forEachKernel(weights.values<float>(),
                         [&](int64_t, int64_t channel, ArrayRef<float> kernel) {
                           float largest = 0;
                           for (float tap : kernel) {
                             largest = std::max(largest, std::abs(tap));
                             energies[channel] += tap * tap;
                           }
                           kernels.push_back({int32_t(channel), largest});
                         });
  }

  /// The squared error from rounding both the input and the weights.
  double estimate(const ChannelStatistics &statistics, ArrayRef<double> factors,
                  double span) const {
    double step = span / double(llvm::maxUIntN(scheme.activationBits));
    double noise = 0;
    std::vector<double> variances, inverses;
    for (auto [channel, factor, energy] :
         llvm::zip_equal(statistics.channels, factors, energies)) {
      double count = statistics.count, mean = channel.sum / count;
      noise += energy * step * step / (factor * factor) *
               double(channel.nonzero) / count;
      variances.push_back((channel.sumOfSquares / count - mean * mean) *
                          factor * factor);
      inverses.push_back(1 / factor);
    }
    double overallLargest = 0, overallVariance = 0, weightNoise = 0;
    for (ArrayRef<Kernel> rest = kernels; !rest.empty();
         rest = rest.drop_front(inputsPerOutput)) {
      double largest = 0, variance = 0;
      for (Kernel kernel : rest.take_front(inputsPerOutput)) {
        largest = std::max(largest, kernel.largest * inverses[kernel.channel]);
        variance += variances[kernel.channel];
      }
      weightNoise += largest * largest * variance;
      overallLargest = std::max(overallLargest, largest);
      overallVariance += variance;
    }
    if (!scheme.perChannel)
      weightNoise = overallLargest * overallLargest * overallVariance;
    double codes = llvm::maxIntN(scheme.weightBits);
    return noise + weightNoise * double(taps) / (codes * codes);
  }

private:
  struct Kernel {
    int32_t channel;
    float largest;
  };

  Scheme scheme;
  std::vector<double> energies;
  std::vector<Kernel> kernels;
  int64_t inputsPerOutput;
  int64_t taps;
};
} // namespace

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
  static constexpr double kFewValues = 4, kMaxRatio = 64;
  auto getFactors = [&](double strength) {
    std::vector<double> factors;
    for (const ChannelStatistics::Channel &channel : statistics.channels) {
      // Few values say little about how far a channel can reach.
      double doubt = std::min(1.0, kFewValues / double(channel.nonzero + 1));
      double reach = std::lerp<double>(channel.reach, widest, doubt);
      factors.push_back(
          std::pow(std::clamp(ceiling / reach, 1.0, kMaxRatio), strength));
    }
    for (auto [factor, limit] : llvm::zip_equal(factors, limits))
      factor = std::min(factor, limit);
    return factors;
  };

  std::vector<ReaderNoise> readers;
  for (WeightedOpInterface reader : path.readers)
    readers.emplace_back(reader, statistics.channels.size());
  auto estimate = [&](ArrayRef<double> factors) {
    double noise = 0;
    for (const ReaderNoise &reader : readers)
      noise += reader.estimate(statistics, factors,
                               statistics.hasNegative ? 2 * widest : widest);
    return noise;
  };

  static constexpr double kWorthwhile = 0.9;
  double leastNoise = kWorthwhile * estimate(getFactors(0));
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
