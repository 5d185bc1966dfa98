// Looks for the fewest steps along a frontier that reach a goal.

#ifndef ARMEDGE_LIB_TUNING_FRONTIERSEARCH_H
#define ARMEDGE_LIB_TUNING_FRONTIERSEARCH_H

#include "PrecisionFrontier.h"
#include <cmath>

namespace mlir::armedge {

/// Trials are slow, so the frontier's estimates say where to try, and each
/// trial corrects them. All noise is in units of what the goal allows.
class FrontierSearch {
public:
  /// `costToBeat` is that of a mix that has passed, but is not on the frontier.
  FrontierSearch(PrecisionFrontier frontier, size_t maxTrials,
                 double costToBeat = INFINITY)
      : frontier(std::move(frontier)), costToBeat(costToBeat),
        maxTrials(maxTrials) {}

  const PrecisionFrontier &getFrontier() const { return frontier; }

  /// The number of steps to try next, if any is worth a trial.
  std::optional<size_t> propose() const;

  /// Takes the noise of each part after `count` steps, and tells if it passes.
  bool record(size_t count, const Noise &noise);

  /// Takes the noise of a mix that passes, and costs what `count` steps do.
  void startFrom(size_t count, const Noise &noise) { passing = {count, noise}; }

  /// Takes the noise of the model without the frontier's rules, which shows how
  /// far the estimates can be trusted.
  void notePlain(const Noise &noise) { plain = noise; }

  /// Where one costly step lies between failing and passing, many cheap ones
  /// after it may do instead. Goes on without it, if that is worth a trial.
  bool passOverCostlyStep();

private:
  struct Trial {
    size_t count;
    Noise noise;
  };

  double predictNoise(size_t count, size_t output) const;
  bool isExpectedToPass(size_t count, double limit) const;

  PrecisionFrontier frontier;
  double costToBeat;
  size_t maxTrials;
  size_t numTrials = 0;
  /// The nearest trial on each side.
  std::optional<Trial> passing, failing;
  Noise plain;
};

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_TUNING_FRONTIERSEARCH_H
