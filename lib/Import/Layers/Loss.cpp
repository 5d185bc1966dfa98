#include "Layers/Loss.h"
#include "Core/Formula.h"
#include "Core/Recipes.h"

namespace mlir::armedge {

Value negativeLogLikelihood(NodeBuilder &node, Value logProbabilities,
                            Value targets, const ClassLossOptions &options) {
  if (!node.requireRank(logProbabilities, 2))
    return logProbabilities;
  int64_t last = getRank(logProbabilities) - 1;
  auto sumClasses = [&](Formula terms) {
    return terms.reduce(ReduceKind::sum, last);
  };
  auto weigh = [&](Formula terms) {
    return options.weights ? terms * terms.with(options.weights) : terms;
  };
  auto reduceSamples = [&](ReduceKind kind, Formula terms) {
    return terms.reduce(kind, getAxesFrom(0, terms));
  };
  Formula logs(node, moveAxis(node, logProbabilities, 1, last));
  double smoothing = options.smoothing;
  auto smoothen = [&](Formula sharp, Formula::Operand even) {
    return sharp * (1 - smoothing) + even;
  };
  double share =
      smoothing == 0 ? 0 : smoothing / double(node.getStaticSize(logs, last));

  if (isFloatTensor(targets.getType())) {
    Formula wanted(node, moveAxis(node, targets, 1, last));
    if (smoothing != 0)
      wanted = smoothen(wanted, share);
    Formula losses = -sumClasses(logs * weigh(wanted));
    return options.reduction ? reduceSamples(*options.reduction, losses)
                             : losses;
  }

  // A mask, unlike an index, can do without a class for the ignored label.
  Value labels = node.cast(targets, node.builder.getI64Type());
  Value isLabel = encodeOneHot(node, labels, node.getSize(logs, last)), counts;
  if (options.ignoredLabel) {
    counts = node.binary(BinaryKind::ne, labels,
                         node.literal(*options.ignoredLabel));
    if (*options.ignoredLabel >= 0)
      isLabel = node.binary(BinaryKind::bitwise_and, isLabel,
                            node.unsqueeze(counts, last));
  }
  Formula losses = -sumClasses(logs.onlyWhere(isLabel));
  // How much each sample counts, or null if all count alike.
  Value importance = counts;
  if (options.weights) {
    importance = sumClasses(logs.with(options.weights).onlyWhere(isLabel));
    losses = losses * losses.with(importance);
  }
  if (smoothing != 0) {
    Formula even = sumClasses(weigh(logs)) * -share;
    losses = smoothen(losses, counts ? even.onlyWhere(counts) : even);
  }
  if (!options.reduction)
    return losses;
  Formula total = reduceSamples(*options.reduction, losses);
  if (*options.reduction != ReduceKind::mean || !importance)
    return total;
  return total / reduceSamples(ReduceKind::mean, total.with(importance));
}

} // namespace mlir::armedge
