// The losses of a classifier, for every importer.

#ifndef ARMEDGE_IMPORT_LAYERS_LOSS_H
#define ARMEDGE_IMPORT_LAYERS_LOSS_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge {

struct ClassLossOptions {
  /// One for each class, or null.
  Value weights;
  /// Samples with this label do not count.
  std::optional<int64_t> ignoredLabel;
  /// The share of each target that is spread evenly over all classes.
  double smoothing = 0;
  /// Over the samples; without one, each keeps its loss.
  std::optional<ReduceKind> reduction;
};

/// The classes are axis 1 of `logProbabilities`. `targets` are either labels,
/// which lack that axis, or probabilities.
Value negativeLogLikelihood(NodeBuilder &node, Value logProbabilities,
                            Value targets, const ClassLossOptions &options);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LAYERS_LOSS_H
