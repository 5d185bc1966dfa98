// Looks for the fewest steps along a frontier that reach a goal.

#ifndef ARMEDGE_LIB_TUNING_FRONTIERSEARCH_H
#define ARMEDGE_LIB_TUNING_FRONTIERSEARCH_H

#include "PrecisionFrontier.h"

namespace mlir::armedge {

/// Trials are slow, so the frontier's estimates say where to try, and each
/// trial corrects them. All noise is in units of what the goal allows.
class FrontierSearch {
public:
  FrontierSearch(const PrecisionFrontier &frontier, size_t maxTrials)
      : frontier(frontier), maxTrials(maxTrials) {}

  /// The number of steps to try next, if any is worth a trial.
  std::optional<size_t> propose() const;

  /// Takes the noise of each part after `count` steps, and tells if it passes.
  bool record(size_t count, const Noise &noise);

  /// Takes the noise after all steps, which must pass.
  void startFromEnd(const Noise &noise) { passing = {frontier.size(), noise}; }

private:
  struct Trial {
    size_t count;
    Noise noise;
  };

  double getAllowedNoise(size_t count) const;
  double predictNoise(size_t count, size_t output) const;
  bool isExpectedToPass(size_t count) const;

  const PrecisionFrontier &frontier;
  size_t maxTrials;
  size_t numTrials = 0;
  /// The nearest trial on each side.
  std::optional<Trial> passing, failing;
};

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_TUNING_FRONTIERSEARCH_H
