// The factors of a path that crosses activations, products or branches. Such a
// path rounds several tensors, which all take the same factors.

#include "Equalization/Factors.h"
#include "Equalization/ReaderNoise.h"
#include <numeric>

namespace mlir::armedge {

namespace {
/// Estimates the noise that a path causes, over the signal where it ends.
class PathNoise {
public:
  PathNoise(const ChannelPath &path, const PathStatistics &statistics)
      : path(path), statistics(statistics) {
    for (const ChannelPath::Reader &reader : path.readers)
      readers.emplace_back(reader.op, getSeen(0).channels.size());
    // The ops that read a tensor decide its width, before any is replaced.
    for (const ChannelPath::Tensor &tensor : path.tensors) {
      int64_t bits = 8;
      for (Operation *user : tensor.channels.first.getUsers())
        bits = std::max(bits, getScheme(user).activationBits);
      stepCounts.push_back(double(llvm::maxUIntN(bits)));
    }
  }

  double estimate(ArrayRef<double> factors) const {
    double total = 0;
    for (auto [reader, noise] : llvm::zip_equal(path.readers, readers))
      total += relate(weigh(noise.energies, findNoise(reader.input, factors)) +
                          noise.ofWeights(getSeen(reader.input), factors),
                      statistics.at(reader.getResult()));

    std::vector<double> ones(factors.size(), 1);
    for (auto [index, tensor] : llvm::enumerate(path.tensors)) {
      if (tensor.branches.empty())
        continue;
      double noise = weigh(ones, findNoise(index, factors));
      if (factors != ArrayRef(ones))
        noise += weigh(ones, findOwnNoise(index, ones));
      total += relate(noise, getSeen(index));
    }
    return total;
  }

private:
  const ChannelStatistics &getSeen(size_t index) const {
    return statistics.at(path.tensors[index].channels);
  }

  static double weigh(ArrayRef<double> weights, ArrayRef<double> noises) {
    return std::inner_product(weights.begin(), weights.end(), noises.begin(),
                              0.0);
  }

  static double relate(double noise, const ChannelStatistics &signal) {
    double power = 0;
    for (const ChannelStatistics::Channel &channel : signal.channels)
      power += channel.sumOfSquares / double(signal.count);
    return power > 0 ? noise / 12 / power : 0;
  }

  /// The noise from rounding one tensor, in each channel before it was raised.
  std::vector<double> findOwnNoise(size_t index,
                                   ArrayRef<double> factors) const {
    const ChannelStatistics &seen = getSeen(index);
    Range range;
    for (auto [channel, factor] : llvm::zip_equal(seen.channels, factors))
      range = range.unite(
          {channel.extremes.low * factor, channel.extremes.high * factor});
    double step = range.getSpan() / stepCounts[index];
    std::vector<double> noises;
    // A channel can lose no more than all that it holds.
    for (auto [channel, factor] : llvm::zip_equal(seen.channels, factors))
      noises.push_back(
          std::min(step * step / (factor * factor) * double(channel.nonzero),
                   12 * channel.sumOfSquares) /
          double(seen.count));
    return noises;
  }

  /// This adds the noise that comes down the path, which grows with the signal.
  std::vector<double> findNoise(size_t index, ArrayRef<double> factors) const {
    const ChannelPath::Tensor &tensor = path.tensors[index];
    std::vector<double> noises = tensor.isRounded
                                     ? findOwnNoise(index, factors)
                                     : std::vector<double>(factors.size());
    if (!tensor.source)
      return noises;
    const ChannelStatistics &to = getSeen(index),
                            &from = getSeen(*tensor.source);
    double shrinkage = double(from.count) / double(to.count);
    std::vector<double> earlier = findNoise(*tensor.source, factors);
    for (auto [noise, inherited, result, source] :
         llvm::zip_equal(noises, earlier, to.channels, from.channels))
      if (source.sumOfSquares > 0)
        noise += inherited * result.sumOfSquares / source.sumOfSquares *
                 (tensor.isAverage ? 1 : shrinkage);
    return noises;
  }

  const ChannelPath &path;
  const PathStatistics &statistics;
  std::vector<ReaderNoise> readers;
  std::vector<double> stepCounts;
};
} // namespace

/// The factor at which each channel would be the widest of some tensor.
static std::vector<double> findHeadroom(const ChannelPath &path,
                                        const PathStatistics &statistics) {
  static constexpr double kMaxFactor = 255;
  std::vector<double> headroom(statistics.at(path.getTensor()).channels.size(),
                               kMaxFactor);
  for (const ChannelPath::Tensor &tensor : path.tensors) {
    const ChannelStatistics &seen = statistics.at(tensor.channels);
    double widest = seen.getWidest();
    // A mean has few values, and is no wider than what it averages.
    if (!tensor.isRounded || tensor.isAverage)
      continue;
    if (widest == 0 || !std::isfinite(widest))
      return {};
    for (auto [room, channel] : llvm::zip_equal(headroom, seen.channels))
      room = std::min(room, widest / channel.estimateReach(widest));
  }
  return headroom;
}

/// Whether it is worth `passes` more passes of the NPU that the noise over the
/// signal falls from `before` to `after`.
static bool pays(double before, double after, int64_t passes) {
  // On trained MobileNets and EfficientNet, a bar of twice this loses little
  // and saves little, and one of six times costs up to 5 dB.
  static constexpr double kGainPerPass = 1e-3;
  if (passes == 0)
    return after < kWorthwhileNoise * before;
  return after < before / 2 && before - after > kGainPerPass * double(passes);
}

std::vector<double> chooseCrossingFactors(const ChannelPath &path,
                                          const PathStatistics &ofFew,
                                          const PathStatistics &ofAll) {
  std::vector<double> headroom = findHeadroom(path, ofFew);
  std::vector<double> limits = findHeadroom(path, ofAll);
  if (headroom.empty() || limits.empty())
    return {};
  // The samples that did not choose a factor may widen the range, up to twice.
  for (double &limit : limits)
    limit *= 2;
  for (const ChannelPath::Cut &cut : path.cuts)
    for (auto [limit, channel] :
         llvm::zip_equal(limits, ofAll.at(cut.result).channels))
      if (channel.reach > 0)
        limit = std::clamp(cut.bound / 2 / channel.reach, 1.0, limit);

  PathNoise noise(path, ofAll);
  double before = noise.estimate(std::vector<double>(headroom.size(), 1));
  double least = INFINITY;
  std::vector<double> best;
  for (double strength : {0.25, 0.5, 0.75, 1.0}) {
    std::vector<double> factors;
    for (auto [room, limit] : llvm::zip_equal(headroom, limits))
      factors.push_back(
          path.roundFactor(std::min(std::pow(room, strength), limit)));
    if (double after = noise.estimate(factors); after < least) {
      least = after;
      best = std::move(factors);
    }
  }
  return pays(before, least, path.countAddedPasses()) ? best
                                                      : std::vector<double>();
}

double findGateFloor(const ChannelPath &path, const PathStatistics &ofAll,
                     ArrayRef<double> factors) {
  double floor = 0;
  for (const ChannelPath::Tensor &tensor : path.tensors) {
    if (!tensor.gate)
      continue;
    const ChannelStatistics &seen =
        ofAll.at(path.tensors[*tensor.source].channels);
    floor = std::min(floor, tensor.gate->floor);
    for (auto [channel, factor] : llvm::zip_equal(seen.channels, factors))
      floor = std::min(floor, factor * std::max(tensor.gate->floor,
                                                2 * channel.extremes.low));
  }
  return floor;
}

} // namespace mlir::armedge
