// Replaces ops on stored tensors by their results.

#ifndef ARMEDGE_TRANSFORMS_UTILS_FOLDING_H
#define ARMEDGE_TRANSFORMS_UTILS_FOLDING_H

#include "armedge/Pass/ReportingPass.h"

namespace mlir::armedge {

/// The most elements that a pass makes out of fewer. It is more than the memory
/// beside an Ethos-U holds, yet harmless to the host.
inline constexpr int64_t kMaxGrownElements = int64_t(1) << 22;

/// Whether a static shape has more than `limit` elements. Cannot overflow.
bool hasMoreElements(ArrayRef<int64_t> shape, int64_t limit);

struct FoldingPolicy {
  /// Asked about each op that could be folded.
  function_ref<bool(Operation *)> allows;
  /// A result may have this many elements, or as many as the op's operands.
  int64_t maxGrownElements;
};

/// Folds whole chains of ops that have a stored tensor among their operands and
/// only literals besides. Observers, ops with side effects and statistics that
/// training updates always stay, as does an op whose evaluation fails.
FailureOr<Change> foldStoredOperands(Operation *root, FoldingPolicy policy);

} // namespace mlir::armedge

#endif // ARMEDGE_TRANSFORMS_UTILS_FOLDING_H
