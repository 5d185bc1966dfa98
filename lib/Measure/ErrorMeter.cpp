#include "armedge/Measure/ErrorMeter.h"
#include "armedge/Artifact/Manifest.h"

namespace mlir::armedge {

void ErrorMeter::Sums::add(const Sums &other) {
  count += other.count;
  signal += other.signal;
  noise += other.noise;
  least = std::min(least, other.least);
  most = std::max(most, other.most);
  isBroken |= other.isBroken;
}

void ErrorMeter::add(const HostTensor &expected, const HostTensor &actual) {
  static constexpr int64_t kMaxElements = 1 << 20;
  HostTensor wants = expected.cast(DType::F64), gots = actual.cast(DType::F64);
  holdsFloats = isFloat(expected.getDType());
  valueCount += wants.getNumElements();
  if (keepsElements && holdsFloats && wants.getNumElements() <= kMaxElements)
    elements.resize(wants.getNumElements());
  // Looking each value up in the map would take several times as long.
  static constexpr int kExponents = 64;
  std::array<std::array<Sums, 2>, 2 * kExponents + 1> added;
  for (auto [index, want, got] :
       llvm::enumerate(wants.values<double>(), gots.values<double>())) {
    nanCount += std::isnan(want);
    if (!std::isfinite(want))
      continue;
    double magnitude = std::abs(want), signal = want * want;
    bool isBroken = !std::isfinite(got);
    double noise = isBroken ? 0 : (want - got) * (want - got);
    int exponent = std::clamp(std::ilogb(magnitude), -kExponents, kExponents);
    auto sentinel = llvm::find_if(masks.sentinels, [&](double written) {
      return float(written) == float(want);
    });
    (sentinel == masks.sentinels.end()
         ? added[exponent + kExponents][want < 0]
         : sentinels[sentinel - masks.sentinels.begin()])
        .add({1, signal, noise, magnitude, magnitude, isBroken});
    if (index < elements.size() && magnitude < kInfiniteMagnitude) {
      elements[index].sum += want;
      elements[index].signal += signal;
      elements[index].noise += noise;
    }
  }
  for (auto [key, sides] : llvm::enumerate(added))
    for (int side : {0, 1})
      if (sides[side].count > 0)
        octaves[int(key)][side].add(sides[side]);
  if (keepsElements) {
    Sums sums = sumCounted();
    signalAndNoise.emplace_back(sums.signal, sums.noise);
  }
}

ErrorMeter::Sums ErrorMeter::sumUpTo(double limit) const {
  Sums total;
  for (const auto &[key, sides] : octaves)
    for (const Sums &sums : sides)
      if (sums.most <= limit)
        total.add(sums);
  return total;
}

double ErrorMeter::findLargestUnmasked() const {
  std::vector<double> levels;
  for (const auto &[key, sides] : octaves)
    for (auto [sums, sign] : llvm::zip(sides, std::array{1, -1}))
      if (sums.count > 0)
        llvm::append_values(levels, sign * sums.least, sign * sums.most);
  double largest = masks.findUnmasked(levels).getMagnitude();
  // What masks nothing is no mask.
  return holdsFloats && sumUpTo(largest).count > 0 ? largest : INFINITY;
}

ErrorMeter::Sums ErrorMeter::sumSentinels() const {
  Sums others = sumUpTo(findLargestUnmasked()), total;
  double rms = std::sqrt(others.signal / std::max<int64_t>(others.count, 1));
  for (auto [value, sums] : llvm::zip_equal(masks.sentinels, sentinels))
    if (!masks.admits(value) || rms == 0 || fitsBeside(value, rms, 16) ||
        std::abs(value) < MaskBounds::kLeastGap * others.most)
      total.add(sums);
  return total;
}

ErrorMeter::Sums ErrorMeter::sumCounted() const {
  Sums total = sumUpTo(findLargestUnmasked());
  total.add(sumSentinels());
  return total;
}

int64_t ErrorMeter::countFiniteMasks() const {
  Sums finite = sumUpTo(kInfiniteMagnitude);
  for (const Sums &sums : sentinels)
    finite.add(sums);
  return std::max<int64_t>(finite.count - sumCounted().count, 0);
}

ErrorMeter::Sums ErrorMeter::sumWorst() const {
  double largest = findLargestUnmasked();
  Sums worst = sumCounted(), small;
  if (Sums others = sumUpTo(largest); sumSentinels().most > others.most &&
                                      others.getRatio() > worst.getRatio() &&
                                      !worst.isBroken)
    worst = others;
  for (const auto &[key, sides] : octaves) {
    Sums next = sides[0];
    next.add(sides[1]);
    // Below smaller values lie improbable classes, whose loss does no harm.
    if (holdsFloats && isFill(next.least) && next.most <= largest &&
        next.least >= MaskBounds::kLeastGap * small.most &&
        small.least < small.most && small.getRatio() > worst.getRatio() &&
        !worst.isBroken)
      return small;
    small.add(next);
  }
  return worst;
}

bool ErrorMeter::judgesSmallValues() const {
  return sumWorst().count < sumCounted().count;
}

double ErrorMeter::getNoiseRatio() const { return sumWorst().getRatio(); }

double ErrorMeter::getRelativeError() const {
  static constexpr size_t kLeastSamples = 8;
  if (signalAndNoise.size() < kLeastSamples)
    return INFINITY;
  Sums all = sumCounted();
  double squares = 0, before = 0;
  for (auto [signal, noise] : signalAndNoise) {
    double excess = noise - all.getRatio() * signal;
    squares += (excess - before) * (excess - before);
    before = excess;
  }
  return all.noise > 0 ? std::sqrt(squares) / all.noise : 0;
}

std::optional<double> ErrorMeter::getDb() const {
  constexpr double kLimit = Manifest::kSqnrLimitDb;
  Sums sums = sumWorst();
  if (sums.count == 0)
    return std::nullopt;
  if (sums.isBroken || sums.noise == 0)
    return sums.isBroken ? -kLimit : kLimit;
  double db = std::round(100 * std::log10(sums.signal / sums.noise)) / 10;
  return std::isnan(db) ? -kLimit : std::clamp(db, -kLimit, kLimit);
}

bool ErrorMeter::isPoor() const {
  return getDb().value_or(INFINITY) < Manifest::kPoorSqnrDb;
}

} // namespace mlir::armedge
