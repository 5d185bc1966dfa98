// Finds the stretches that take a function below a size for the fewest cycles.

#ifndef ARMEDGE_CONVERSION_BANDS_PLANNER_H
#define ARMEDGE_CONVERSION_BANDS_PLANNER_H

#include "Bands/Stretch.h"

namespace mlir::armedge::bands {

/// The figures are those of `Schedule`, for the whole function.
struct Plan {
  /// In the order of the graph.
  std::vector<Stretch> stretches;
  int64_t peakBytes = 0;
  double cycles = 0;
};

class Planner {
public:
  explicit Planner(func::FuncOp function);

  /// None if no plan within `mostCycles` stays within `limit`.
  std::optional<Plan> plan(int64_t limit, double mostCycles) const;

  const Fusions fusions;
  const Schedule whole;

private:
  /// The best way so far to run the steps before some step.
  struct Route {
    /// Beyond those of the function as it is.
    double cycles = INFINITY;
    int64_t addedSteps = 0, peakBytes = 0;
    /// Its last part begins at step `from`.
    int64_t from = 0;
    std::optional<Stretch> stretch;
  };

  /// What lies beside a stretch that takes the place of some steps.
  struct Surroundings {
    int64_t wholeBytes = 0;
    /// Of the steps among them that are no part of it, and so run first.
    int64_t peakBytes = 0;
    double replacedCycles = 0;
  };

  Surroundings survey(const StretchFinder &finder, int64_t first,
                      int64_t last) const;
  void tryHeights(Stretch stretch, const Surroundings &around, int64_t limit,
                  int64_t first, const Route &before, Route &best) const;
  void tryStretches(int64_t last, int64_t axis, int64_t limit,
                    MutableArrayRef<Route> routes) const;

  /// For each step, the earlier tensors that it or a later one reads.
  std::vector<SmallVector<int64_t>> liveBefore;
};

} // namespace mlir::armedge::bands

#endif // ARMEDGE_CONVERSION_BANDS_PLANNER_H
