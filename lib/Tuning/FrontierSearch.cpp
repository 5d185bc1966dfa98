#include "FrontierSearch.h"
#include <cmath>

namespace mlir::armedge {

/// Write e(n) for the frontier's estimate of the noise after n steps, and m(n)
/// for the noise that a trial measured. With a passing trial p and a failing
/// one f, the prediction runs between m(p) and m(f) as e runs between e(p) and
/// e(f). With only one trial t, it is
///
///   e(n) * m(t) / e(t)           where the estimate was too high, and else
///   m(t) + (e(n) - e(t)) * g     with g = sqrt(m(t) / e(t)) if t failed, or 1.
///
/// After a pass, g is instead the slope from t to the plain model, if that is
/// known and far enough. With no trial, it is e(n) and a quarter of the allowed
/// noise, which stands for the rounding that no step takes away.
double FrontierSearch::predictNoise(size_t count, size_t output) const {
  auto estimate = [&](size_t at) {
    return frontier.getRemainingNoise(at)[output];
  };
  if (passing && failing) {
    double span = estimate(failing->count) - estimate(passing->count);
    double share =
        span > 0 ? (estimate(count) - estimate(passing->count)) / span : 1;
    return std::lerp(passing->noise[output], failing->noise[output], share);
  }
  // No step takes away the noise of the finest weights.
  const std::optional<Trial> &trial = passing ? passing : failing;
  if (!trial)
    return estimate(count) + 0.25;
  double measured = trial->noise[output], then = estimate(trial->count);
  if (measured < then)
    return estimate(count) * measured / then;
  if (double span = frontier.getPlainNoise()[output] - then;
      !failing && !plain.empty() && span > then / 2)
    return measured +
           (estimate(count) - then) *
               std::clamp((plain[output] - measured) / span, 0.1, 1.0);
  // Some of the excess is that noise, and some the estimate's own error.
  double growth = then > 0 && failing ? std::sqrt(measured / then) : 1;
  return measured + (estimate(count) - then) * growth;
}

bool FrontierSearch::isExpectedToPass(size_t count, double limit) const {
  return llvm::all_of(
      llvm::seq(frontier.getRemainingNoise(count).size()),
      [&](size_t output) { return predictNoise(count, output) <= limit; });
}

std::optional<size_t> FrontierSearch::propose() const {
  static constexpr size_t kMaxFailures = 6;
  static constexpr double kCaution = 0.95, kNear = 1.25;
  double leastGain = frontier.cycles ? 0.002 * double(frontier.cycles)
                                     : 0.02 * frontier.getCost(frontier.size());
  size_t first = failing ? failing->count + 1 : 0;
  size_t end = passing ? passing->count : frontier.size();
  if (first > end || (passing && (first == end || numTrials >= maxTrials)))
    return std::nullopt;
  // No step at all deserves a trial whenever it has a chance.
  if (numTrials == 0 && costToBeat > 0 &&
      llvm::all_of(frontier.getRemainingNoise(0),
                   [](double noise) { return noise < 2; }))
    return 0;

  size_t count = !passing && numTrials >= kMaxFailures ? end : first;
  while (count < end && !isExpectedToPass(count, kCaution))
    ++count;
  if (!passing && std::isinf(costToBeat))
    return count;
  if (!passing) {
    // Predictions are rough, so the dearest mix that would be of use gets a
    // trial if it comes near.
    auto isOfUse = [&] {
      return frontier.getCost(count) + leastGain < costToBeat;
    };
    while (count > first && !isOfUse())
      --count;
    return isOfUse() && numTrials < maxTrials && isExpectedToPass(count, kNear)
               ? std::optional(count)
               : std::nullopt;
  }
  // Between two trials, one step that the estimate misjudges would make the
  // search creep.
  if (failing) {
    size_t inset = (end - first) / 4;
    count = std::clamp(count, first + inset, end - 1 - inset);
  }
  if (frontier.getCost(end) - frontier.getCost(failing ? first : count) <=
      leastGain)
    return std::nullopt;
  return count;
}

bool FrontierSearch::passOverCostlyStep() {
  static constexpr double kCostlyShare = 0.01;
  if (!passing || !failing || passing->count != failing->count + 1 ||
      frontier.cycles == 0)
    return false;
  double cost = frontier.getCost(passing->count);
  if (cost - frontier.getCost(failing->count) <
      kCostlyShare * double(frontier.cycles))
    return false;
  costToBeat = cost;
  passing.reset();
  frontier = frontier.withoutStep(failing->count);
  return propose().has_value();
}

bool FrontierSearch::record(size_t count, const Noise &noise) {
  ++numTrials;
  bool passes = *llvm::max_element(noise) <= 1;
  (passes ? passing : failing) = {count, noise};
  return passes;
}

} // namespace mlir::armedge
