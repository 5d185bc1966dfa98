#include "Ranges/ErrorModel.h"

namespace mlir::armedge {

ErrorModel::ErrorModel(ArrayRef<Histogram::Bin> bins,
                       ArrayRef<double> responses) {
  auto append = [&](std::vector<Tail> &tails, size_t index) {
    Tail tail = tails.empty() ? Tail() : tails.back();
    double count = bins[index].count, response = responses[index];
    tails.push_back({std::abs(bins[index].value), response, tail.count + count,
                     tail.sum + count * response,
                     tail.sumOfSquares + count * response * response});
  };
  for (size_t index = 0; index < bins.size() && bins[index].value < 0; ++index)
    append(negative, index);
  for (size_t index = bins.size(); index > negative.size(); --index)
    append(positive, index - 1);

  for (auto [index, bin] : llvm::enumerate(bins)) {
    size_t before = index > 0 ? index - 1 : 0;
    size_t after = std::min(index + 1, bins.size() - 1);
    double run = bins[after].value - bins[before].value;
    double slope = run > 0 ? (responses[after] - responses[before]) / run : 1;
    roundingError += bin.count * slope * slope / 12;
    power += bin.count * responses[index] * responses[index];
  }
  roundingError = power > 0 ? roundingError / power : 0;
}

double ErrorModel::getClippingError(double bound) const {
  const std::vector<Tail> &tails = bound < 0 ? negative : positive;
  double magnitude = std::abs(bound);
  auto inside = llvm::partition_point(
      tails, [&](const Tail &tail) { return tail.magnitude > magnitude; });
  if (inside == tails.begin() || power == 0)
    return 0;
  // Nothing is known of the response nearer to 0 than the innermost bin.
  if (inside == tails.end())
    return magnitude / tails.back().magnitude < 0.5 ? 1e6 : 1;
  const Tail &tail = inside[-1];
  double response = std::lerp(inside->response, tail.response,
                              (magnitude - inside->magnitude) /
                                  (tail.magnitude - inside->magnitude));
  double error = tail.sumOfSquares - 2 * response * tail.sum +
                 response * response * tail.count;
  return std::max(error, 0.0) / power;
}

namespace {
struct EndCandidate {
  double bound;
  double clippingError;
};
} // namespace

/// Ever tighter bounds, for as long as they could be worth `budget`.
static std::vector<EndCandidate> listCandidates(ArrayRef<ErrorModel> models,
                                                double extreme, bool bothSigns,
                                                double budget) {
  // Clipping errs the same way for neighbouring values, so later sums do not
  // average it out as they do rounding.
  static constexpr double kClippingWeight = 3;
  static constexpr double kShrink = 0.98;
  static constexpr size_t kMaxCandidates = 1500;
  std::vector<EndCandidate> candidates{{extreme, 0}};
  while (extreme != 0 && candidates.size() < kMaxCandidates) {
    double bound = candidates.back().bound * kShrink;
    double error = 0;
    for (const ErrorModel &model : models)
      error += model.getClippingError(bound) +
               (bothSigns ? model.getClippingError(-bound) : 0);
    error *= kClippingWeight;
    if (error > budget)
      break;
    candidates.push_back({bound, error});
  }
  return candidates;
}

Range findLeastErrorRange(ArrayRef<ErrorModel> models, Range full,
                          const QuantSpec &spec) {
  double steps = llvm::maxUIntN(spec.bits), weight = 0;
  for (const ErrorModel &model : models)
    weight += model.getRoundingError() / (steps * steps);
  // Returns the candidate that does best opposite a bound of `other`.
  auto choose = [&](ArrayRef<EndCandidate> candidates,
                    std::optional<double> other) {
    auto getError = [&](const EndCandidate &candidate) {
      double span = candidate.bound - other.value_or(-candidate.bound);
      return candidate.clippingError + weight * span * span;
    };
    return llvm::min_element(candidates,
                             [&](auto &left, auto &right) {
                               return getError(left) < getError(right);
                             })
        ->bound;
  };

  double reach = std::max(-full.low, full.high);
  double budget = 4 * weight * reach * reach;
  if (spec.symmetric) {
    reach = choose(listCandidates(models, reach, true, budget), std::nullopt);
    return {std::max(full.low, -reach), std::min(full.high, reach)};
  }
  auto lows = listCandidates(models, full.low, false, budget);
  auto highs = listCandidates(models, full.high, false, budget);
  Range range = full;
  for (int round = 0; round < 3; ++round) {
    range.low = choose(lows, range.high);
    range.high = choose(highs, range.low);
  }
  return range;
}

} // namespace mlir::armedge
