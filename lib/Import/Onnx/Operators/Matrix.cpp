#include "Core/Recipes.h"
#include "Layers/Einsum.h"
#include "Layers/Quantization.h"
#include "Onnx/Operators/Operators.h"
#include "armedge/Dialect/StoredTensor.h"

namespace mlir::armedge::from_onnx {

Value buildProduct(Node &node, Value lhs, Value rhs) {
  if (getRank(rhs) == 2 && getRank(lhs) > 0 && isStored(skipDequantize(rhs)))
    return node.linear(lhs, permuteWeight(node, rhs, {1, 0}));
  return multiplyAnyRank(node, lhs, rhs);
}

Value buildGemm(Node &node, Value lhs, Value rhs, Value term) {
  if (node.flag("transA") && getRank(lhs) > 1)
    lhs = node.transpose(lhs, getRank(lhs) - 2, getRank(lhs) - 1);
  Value product = node.flag("transB") ? node.linear(lhs, rhs)
                                      : buildProduct(node, lhs, rhs);
  product = scale(node, product, node.real("alpha", 1));
  double beta = node.real("beta", 1);
  return term && beta != 0
             ? addToProduct(node, product, scale(node, term, beta))
             : product;
}

static Value buildEinsumNode(Node &node) {
  SmallVector<Value> operands{node.tensor(0)};
  for (int input = 1; input < node.getNumInputs(); ++input)
    operands.push_back(node.tensor(input));
  return einsum(node, node.text("equation"), operands);
}

void addMatrixRows(OperatorTable &table) {
  table.add("MatMul", [](Node &node) {
    return buildProduct(node, node.tensor(0), node.tensor(1));
  });
  table.add("Gemm", [](Node &node) {
    return buildGemm(node, node.tensor(0), node.tensor(1),
                     node.optionalTensor(2));
  });
  table.add("Einsum", buildEinsumNode);
  addAttentionRows(table);
}

} // namespace mlir::armedge::from_onnx
