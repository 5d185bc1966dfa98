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
    // An activation's table interpolates, which leaves so many of 16 bits.
    static constexpr int64_t kBitsOfTable = 11;
    // The ops that read a tensor decide its width, before any is replaced.
    for (const ChannelPath::Tensor &tensor : path.tensors) {
      int64_t bits = 8;
      for (Operation *user : tensor.channels.first.getUsers())
        bits = std::max(bits, getScheme(user).activationBits);
      stepCounts.push_back(
          double(llvm::maxUIntN(std::min(bits, kBitsOfTable))));
    }
  }

  /// The tensors that the path shares with `partner` take `theirs` as well.
  double estimate(ArrayRef<double> own, const ChannelPath *partner,
                  ArrayRef<double> theirs) const {
    std::vector<double> both(own), ones(own.size(), 1);
    for (auto [factor, other] : llvm::zip(both, theirs))
      factor *= other;
    std::vector<ArrayRef<double>> factors;
    for (const ChannelPath::Tensor &tensor : path.tensors)
      factors.push_back(
          partner && partner->contains(tensor.channels) ? ArrayRef(both) : own);

    double total = 0;
    for (auto [reader, noise] : llvm::zip_equal(path.readers, readers))
      total += relate(
          weigh(noise.energies, findNoise(reader.input, factors)) +
              noise.ofWeights(getSeen(reader.input), factors[reader.input]),
          statistics.at(reader.getResult()));
    for (auto [index, tensor] : llvm::enumerate(path.tensors)) {
      if (tensor.branches.empty())
        continue;
      double noise = weigh(ones, findNoise(index, factors));
      if (own != ArrayRef(ones))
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
  std::vector<double> findNoise(size_t index,
                                ArrayRef<ArrayRef<double>> factors) const {
    const ChannelPath::Tensor &tensor = path.tensors[index];
    std::vector<double> noises =
        tensor.isRounded ? findOwnNoise(index, factors[index])
                         : std::vector<double>(factors[index].size());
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

/// The factor at which each channel would be the widest of some tensor. Those
/// that the path shares with `partner` count as raised by `theirs`, or do not
/// count if that is empty.
static std::vector<double> findHeadroom(const ChannelPath &path,
                                        const PathStatistics &statistics,
                                        const ChannelPath *partner,
                                        ArrayRef<double> theirs) {
  static constexpr double kMaxFactor = 255;
  std::vector<double> headroom(statistics.at(path.getTensor()).channels.size(),
                               kMaxFactor);
  for (const ChannelPath::Tensor &tensor : path.tensors) {
    bool isShared = partner && partner->contains(tensor.channels);
    // A mean has few values, and is no wider than what it averages.
    if (!tensor.isRounded || tensor.isAverage || (isShared && theirs.empty()))
      continue;
    ChannelStatistics seen = statistics.at(tensor.channels);
    if (isShared)
      seen.scale(theirs);
    double widest = seen.getWidest();
    bool isUsable = widest > 0 && std::isfinite(widest);
    for (auto [room, channel] : llvm::zip_equal(headroom, seen.channels)) {
      double reach = channel.estimateReach(widest);
      // A gate has one value for each sample. One that is never shut can grow,
      // but does not wake up.
      if (channel.nonzero == seen.count)
        reach = std::min(reach, channel.reach * (1 + 8 / double(seen.count)));
      room = std::min(room, isUsable ? widest / reach : 1);
    }
  }
  return headroom;
}

/// Lists factors of growing strength, the first of which are all 1.
static std::vector<std::vector<double>> listFactors(const ChannelPath &path,
                                                    const PathStatistics &ofFew,
                                                    const PathStatistics &ofAll,
                                                    const ChannelPath *partner,
                                                    ArrayRef<double> theirs) {
  std::vector<double> limits = findHeadroom(path, ofAll, partner, theirs);
  // The samples that did not choose a factor may widen the range, up to twice.
  for (double &limit : limits)
    limit *= 2;
  for (const ChannelPath::Cut &cut : path.cuts) {
    ChannelStatistics seen = ofAll.at(cut.result);
    if (!theirs.empty() && partner->contains(cut.result))
      seen.scale(theirs);
    for (auto [limit, channel] : llvm::zip_equal(limits, seen.channels))
      // A channel that never woke could still do so.
      limit = channel.reach > 0
                  ? std::clamp(cut.bound / 2 / channel.reach, 1.0, limit)
                  : 1;
  }
  std::vector<double> headroom = findHeadroom(path, ofFew, partner, theirs);
  std::vector<std::vector<double>> all;
  for (double strength : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    std::vector<double> &factors = all.emplace_back();
    for (auto [room, limit] : llvm::zip_equal(headroom, limits))
      factors.push_back(
          path.roundFactor(std::min(std::pow(room, strength), limit)));
  }
  return all;
}

/// One more pass of the NPU must remove this much noise over the signal. On
/// trained MobileNets and EfficientNet, twice as much changes little, and six
/// times as much costs up to 5 dB.
static constexpr double kGainPerPass = 1e-3;

CrossingFactors chooseCrossingFactors(const ChannelPath &path,
                                      const ChannelPath *partner,
                                      const PathStatistics &ofFew,
                                      const PathStatistics &ofAll) {
  PathNoise noise(path, ofAll);
  std::optional<PathNoise> partnersNoise;
  if (partner)
    partnersNoise.emplace(*partner, ofAll);
  auto estimate = [&](ArrayRef<double> own, ArrayRef<double> theirs) {
    return noise.estimate(own, partner, theirs) +
           (partner ? partnersNoise->estimate(theirs, &path, own) : 0);
  };
  const std::vector<double> ones(ofAll.at(path.getTensor()).channels.size(), 1);
  double before = estimate(ones, ones), leastCost = kWorthwhileNoise * before;
  CrossingFactors best;
  auto consider = [&](std::vector<double> own, std::vector<double> theirs) {
    double after = estimate(own, theirs);
    for (std::vector<double> *factors : {&own, &theirs})
      if (*factors == ones)
        factors->clear();
    int64_t passes = (own.empty() ? 0 : path.countAddedPasses()) +
                     (theirs.empty() ? 0 : partner->countAddedPasses());
    double cost = after + kGainPerPass * double(passes);
    if (cost < leastCost && (passes == 0 || after < before / 2)) {
      leastCost = cost;
      best = {std::move(own), std::move(theirs)};
    }
  };

  if (!partner) {
    for (const auto &own : listFactors(path, ofFew, ofAll, nullptr, {}))
      consider(own, ones);
    return best;
  }
  // A small gate often meets a large value. Their product is even, so neither
  // could be raised alone: one goes first, and the other evens the product out.
  for (const auto &own : listFactors(path, ofFew, ofAll, partner, {}))
    for (const auto &theirs : listFactors(*partner, ofFew, ofAll, &path, own))
      consider(own, theirs);
  for (const auto &own : listFactors(path, ofFew, ofAll, partner, ones))
    consider(own, ones);
  return best;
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
