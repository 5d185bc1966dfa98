#include "Layers/Loss.h"
#include "Onnx/Operators/Operators.h"

namespace mlir::armedge::from_onnx {

static Value buildClassLoss(Node &node, Value logProbabilities) {
  ClassLossOptions options{node.optionalTensor(2)};
  if (node.has("ignore_index"))
    options.ignoredLabel = node.integer("ignore_index");
  options.reduction =
      symbolizeReduceKind(node.choice("reduction", {"mean", "sum", "none"}));
  return negativeLogLikelihood(node, logProbabilities, node.tensor(1), options);
}

void addLossRows(OperatorTable &table) {
  table.add("NegativeLogLikelihoodLoss",
            [](Node &node) { return buildClassLoss(node, node.tensor(0)); });
  table.add("SoftmaxCrossEntropyLoss", [](Node &node) -> Results {
    Value logProbabilities = node.create<SoftmaxOp>(
        node.builder.getF32Type(), node.tensor(0), 1, /*log=*/true);
    return {buildClassLoss(node, logProbabilities), logProbabilities};
  });
}

} // namespace mlir::armedge::from_onnx
