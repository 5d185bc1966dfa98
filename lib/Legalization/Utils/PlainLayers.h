// Where the exact rewrites may change a graph, and how they change a layer.

#ifndef ARMEDGE_LEGALIZATION_UTILS_PLAINLAYERS_H
#define ARMEDGE_LEGALIZATION_UTILS_PLAINLAYERS_H

#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Pass/ReportingPass.h"
#include "armedge/Target/CostModel.h"

namespace mlir::armedge {

/// Calls `rewrite` on the body of each function in `root` whose shapes are
/// known and which brings no scales, since those hold only for its own tensors.
/// `rewrite` says whether it changed anything.
Change rewriteFloatGraphs(Operation *root, function_ref<bool(Block &)> rewrite);

/// The same for each op of those bodies that no rule leaves in float, producers
/// first. `rewrite` may erase that op and earlier ones; new ops are not
/// visited.
Change rewriteFloatOps(Operation *root,
                       function_ref<bool(Operation *)> rewrite);

/// `op`, if it is a linear layer or a forward convolution whose weights may be
/// replaced: they are stored, no other op shares them, and the target gains
/// nothing from where their zeros are. Otherwise null.
WeightedOpInterface getPlainLayer(Operation *op);

/// The same, if it also mixes all its channels.
WeightedOpInterface getDenseLayer(Operation *op);

/// The same, if its weights lose nothing by being added to others. Pruned ones
/// would lose their zeros, and those on a coarse grid would leave it.
WeightedOpInterface getMixableLayer(Operation *op);

bool hasPadding(WeightedOpInterface layer);

/// Whether `layer` can do the work of `op` without overriding a rule for that.
bool mayAbsorb(Operation *layer, Operation *op);

/// A linear layer counts as a convolution with a pixel for each row.
ConvolutionSize getLayerSize(WeightedOpInterface layer);

/// A copy, which is all zeros if the layer has no bias.
HostTensor copyBias(WeightedOpInterface layer);

/// Stores `values` just before `user`, under the name of the stored `original`.
Value storeLike(const HostTensor &values, Value original, Operation *user);

void setWeights(WeightedOpInterface layer, const HostTensor &weights);

/// Builds nothing if `value` has that shape.
Value reshapeIfNeeded(Value value, ArrayRef<int64_t> shape,
                      GraphBuilder &graph);

/// Changes one dimension in the type of `value`.
void setSize(Value value, int64_t axis, int64_t size);

} // namespace mlir::armedge

#endif // ARMEDGE_LEGALIZATION_UTILS_PLAINLAYERS_H
