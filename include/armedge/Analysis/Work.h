// Estimates of what the host's evaluation costs. Budgets are set in these and
// not in seconds, so that results do not depend on the machine.

#ifndef ARMEDGE_ANALYSIS_WORK_H
#define ARMEDGE_ANALYSIS_WORK_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// Of a convolution or a matrix product; 0 for any other op.
int64_t countMultiplications(Operation *op);

/// About what it takes the host to compute `op`, in multiplications.
double estimateWork(Operation *op);

/// The same for all ops in `root`, each taken once.
double estimateTotalWork(Operation *root);

/// What a compile spends on a measurement that nobody asked for: a fraction of
/// a second. Whatever is asked for gets a multiple of it.
inline constexpr double kWorkBudget = 1e10;

/// How many steps of this `work` fit in so many `budgets`, but at least `least`
/// and at most `most`.
inline size_t countAffordable(double work, size_t least, size_t most,
                              double budgets = 1) {
  return size_t(
      std::clamp<double>(budgets * kWorkBudget / (work + 1), least, most));
}

} // namespace mlir::armedge

#endif // ARMEDGE_ANALYSIS_WORK_H
