// Non-maximum suppression with a result of fixed size.

#ifndef ARMEDGE_IMPORT_LAYERS_SUPPRESSION_H
#define ARMEDGE_IMPORT_LAYERS_SUPPRESSION_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge {

struct Suppression {
  /// `[N, 4]`, as `x1, y1, x2, y2` with `x1 <= x2` and `y1 <= y2`.
  Value boxes;
  /// `[..., N]`. Each row, such as that of a class, chooses by itself.
  Value scores;
  /// A box goes if it overlaps a better one by more than this.
  double iouThreshold = 0;
  /// Only a box whose score exceeds this takes part.
  std::optional<double> scoreThreshold;
  /// The most that a row keeps.
  int64_t count = 0;
  /// If not null, bools in the shape of `scores` that say which take part.
  Value eligible;
};

struct KeptBoxes {
  /// `[..., min(count, N)]` of int64: the best box first, and -1 after the
  /// last.
  Value indices;
  /// Bools that say which of them are not -1.
  Value isValid;
};

KeptBoxes suppressBoxes(NodeBuilder &node, const Suppression &suppression);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LAYERS_SUPPRESSION_H
