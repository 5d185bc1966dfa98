#include "Decompositions/Decompositions.h"

namespace mlir::armedge {

static Value transposeMatrices(Value matrices, GraphBuilder &graph) {
  return graph.transpose(matrices, getRank(matrices) - 2,
                         getRank(matrices) - 1);
}

/// The one matrix that `operand` holds or repeats, if it is known already.
static Value findWeight(Value operand, Value other, MatmulOp op) {
  if (auto expand = operand.getDefiningOp<ExpandOp>();
      expand && getRank(expand.getInput()) >= 2 &&
      getShape(expand.getInput()).take_back(2) ==
          getShape(operand).take_back(2))
    operand = expand.getInput();
  bool isWeight = hasStaticShape(operand) &&
                  countElements(getShape(operand).drop_back(2)) == 1 &&
                  getShape(other).drop_back(2) == getShape(op).drop_back(2) &&
                  isKnownAheadOfTime(operand) && !isKnownAheadOfTime(other);
  return isWeight ? operand : nullptr;
}

static Value asMatrix(Value weight, GraphBuilder &graph) {
  return getRank(weight) == 2
             ? weight
             : graph.reshape(weight, getShape(weight).take_back(2));
}

/// A linear layer has a scale per column and runs as a convolution, which on
/// the U55 is a hundred times faster.
static Value multiplyAsLinear(MatmulOp op, GraphBuilder &graph) {
  if (Value weight = findWeight(op.getRhs(), op.getLhs(), op))
    return graph.linear(op.getLhs(),
                        transposeMatrices(asMatrix(weight, graph), graph));
  Value weight = findWeight(op.getLhs(), op.getRhs(), op);
  if (!weight)
    return nullptr;
  Value columns = transposeMatrices(op.getRhs(), graph);
  return transposeMatrices(graph.linear(columns, asMatrix(weight, graph)),
                           graph);
}

/// The NPU's weights and biases are fixed at compile time.
static Value multiplyByRunTimeWeights(LinearOp op, GraphBuilder &graph) {
  Value input = op.getInput(), bias = op.getBias(), product;
  if (!isKnownAheadOfTime(op.getWeight())) {
    bool isVector = getRank(input) == 1;
    Value rows = isVector ? graph.unsqueeze(input, 0) : input;
    product = graph.matmul(rows, transposeMatrices(op.getWeight(), graph));
    if (isVector)
      product = graph.squeeze(product, 0);
  } else if (bias && !isKnownAheadOfTime(bias)) {
    product = graph.linear(input, op.getWeight());
  }
  return product && bias ? graph.binary(BinaryKind::add, product, bias)
                         : product;
}

void populateMatmulDecompositions(RewritePatternSet &patterns) {
  addDecomposition(patterns, multiplyAsLinear);
  addDecomposition(patterns, multiplyByRunTimeWeights);
}

} // namespace mlir::armedge
