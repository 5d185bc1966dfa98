// Looks for the fewest steps along a frontier that reach an SQNR.

#ifndef ARMEDGE_LIB_TUNING_FRONTIERSEARCH_H
#define ARMEDGE_LIB_TUNING_FRONTIERSEARCH_H

#include "PrecisionFrontier.h"

namespace mlir::armedge {

/// Trials are slow, so the frontier's estimates say where to try, and each
/// trial corrects them.
class FrontierSearch {
public:
  FrontierSearch(const PrecisionFrontier &frontier, double minSqnrDb)
      : frontier(frontier), minSqnrDb(minSqnrDb) {}

  /// The number of steps to try next, if any is worth a trial.
  std::optional<size_t> propose() const;

  /// Takes the SQNR that each output had after `count` steps.
  void record(size_t count, ArrayRef<double> sqnrDb);

  std::optional<size_t> getFewestPassing() const {
    return passing ? std::optional(passing->count) : std::nullopt;
  }

  /// Ranges fit the samples that chose them better than they fit other data.
  static constexpr double kMarginDb = 1;

private:
  struct Trial {
    size_t count;
    Noise noise;
  };

  double getAllowedNoise(size_t count) const;
  double predictNoise(size_t count, size_t output) const;
  bool isExpectedToPass(size_t count) const;

  const PrecisionFrontier &frontier;
  double minSqnrDb;
  size_t numTrials = 0;
  /// The nearest trial on each side.
  std::optional<Trial> passing, failing;
};

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_TUNING_FRONTIERSEARCH_H
