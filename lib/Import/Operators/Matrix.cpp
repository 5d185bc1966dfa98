#include "Core/Recipes.h"
#include "Operators/Operators.h"

namespace mlir::armedge {

static Value buildMatmul(Call &call) {
  return multiplyAnyRank(call, call.tensor(0), call.tensor(1));
}

static Value buildMatrixChain(Call &call) {
  SmallVector<Value> factors = call.tensors(0);
  Value product = factors.front();
  for (Value factor : llvm::drop_begin(factors))
    product = multiplyAnyRank(call, product, factor);
  return product;
}

static Value buildLinear(Call &call) {
  Value input = call.tensor(0), weight = call.tensor(1);
  Value product = getRank(weight) == 1 ? multiplyAnyRank(call, input, weight)
                                       : call.linear(input, weight);
  return call.has("bias") ? addToProduct(call, product, call.tensor("bias"))
                          : product;
}

/// Computes `beta * self + alpha * product`.
static Value addSelf(Call &call, Value product) {
  Value term = call.tensor(0);
  double beta = call.real("beta", 1);
  product = scale(call, product, call.real("alpha", 1));
  return beta == 0 ? product
                   : addToProduct(call, product, scale(call, term, beta));
}

static Value buildAddmm(Call &call) {
  return addSelf(call, multiplyAnyRank(call, call.tensor(1), call.tensor(2)));
}

static Value buildAddbmm(Call &call) {
  Value products = call.matmul(call.tensor(1), call.tensor(2));
  return addSelf(call,
                 call.squeeze(call.reduce(ReduceKind::sum, products, 0), 0));
}

static Value buildOuter(Call &call) {
  Type element = call.getResultElementType();
  Value column = call.unsqueeze(call.cast(call.tensor(0), element), 1);
  return multiply(call, column, call.cast(call.tensor(1), element));
}

static Value buildAddr(Call &call) {
  Type element = call.getResultElementType();
  call.require(!element.isInteger(1), "its operands are bools");
  Value column = call.unsqueeze(call.cast(call.tensor(1), element), 1);
  return addSelf(call, multiply(call, column, call.tensor(2)));
}

static Value buildTrace(Call &call) {
  Value matrix = getPromotedInput(call);
  if (!call.requireRank(matrix, 2, 2))
    return {};
  Value diagonal = takeDiagonal(call, matrix, 0, 1, 0);
  return call.squeeze(call.reduce(ReduceKind::sum, diagonal, 0), 0);
}

void addMatrixOperators(OperatorTable &table) {
  table.add("linear", buildLinear);
  table.add("matmul linalg_matmul mm bmm mv dot vdot", buildMatmul);
  table.add("addmm addmv baddbmm", buildAddmm);
  table.add("addr", buildAddr);
  table.add("trace", buildTrace);
  table.add("addbmm", buildAddbmm);
  table.add("outer ger", buildOuter);
  table.add("linalg_multi_dot chain_matmul", buildMatrixChain);
  addLinearAlgebraOperators(table);
}

} // namespace mlir::armedge
