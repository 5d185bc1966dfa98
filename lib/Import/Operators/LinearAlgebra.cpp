// The parts of torch.linalg that are products and sums.

#include "Core/Recipes.h"
#include "Layers/Scans.h"
#include "Operators/MatrixFunctions.h"
#include "Operators/Operators.h"

namespace mlir::armedge {

static Value buildVectorDot(Call &call) {
  Value lhs = call.tensor(0);
  Value products = multiply(call, lhs, call.tensor(1));
  int64_t axis = call.axis("dim", products, -1);
  return getRank(products) == 0
             ? products
             : call.squeeze(call.reduce(ReduceKind::sum, products, axis), axis);
}

static Value buildVandermonde(Call &call) {
  Value input = getPromotedInput(call);
  if (getRank(input) == 0)
    input = flatten(call, input);
  int64_t axis = getRank(input);
  int64_t count = call.integer("N", call.getStaticSize(input, -1));
  if (!call.require(count > 1, "it has fewer than two columns"))
    return {};
  Sizes sizes = call.getSizes(input);
  sizes.push_back(getConstantSize(call, count - 1));
  Value factors = broadcastTo(call, call.unsqueeze(input, axis), sizes);
  return extendAxis(call, runningProduct(call, factors, axis), axis, 1, 0, 1);
}

static Value buildPowerOfMatrices(Call &call) {
  Value base = call.tensor(0), product;
  int64_t exponent = call.integer("n");
  if (exponent == 0) {
    OpFoldResult side = call.getSize(base, -1);
    Value diagonal = makeTriangle(call, side, side, BinaryKind::eq,
                                  getConstantSize(call, 0));
    return broadcastTo(call, call.cast(diagonal, call.getResultElementType()),
                       call.getSizes(base));
  }
  if (exponent < 0)
    base = invertStoredMatrices(call, base);
  for (int64_t bits = std::abs(exponent); bits > 0; bits /= 2) {
    if (bits % 2 == 1)
      product = product ? call.matmul(product, base) : base;
    base = call.matmul(base, base);
  }
  return product;
}

Value matrixNorm(Call &call, Value input) {
  Shape axes = call.has("dim") ? call.integers("dim") : Shape{-2, -1};
  if (!call.requireRank(input, 2) ||
      !call.require(axes.size() == 2, "a matrix norm needs two axes"))
    return input;
  int64_t rank = getRank(input);
  int64_t rows = call.wrapAxis(axes[0], rank);
  int64_t columns = call.wrapAxis(axes[1], rank);
  axes = {std::min(rows, columns), std::max(rows, columns)};
  const pt2::Argument *order = call.find("ord");
  if (!order || order->text == "fro")
    return vectorNorm(call, input, axes, 2);

  ReduceKind kind = !order->isNumber() ? ReduceKind::sum
                    : order->real > 0  ? ReduceKind::max
                                       : ReduceKind::min;
  if (order->isNumber() && std::abs(order->real) != 2) {
    if (std::isinf(order->real))
      std::swap(rows, columns);
    return call.reduce(kind, vectorNorm(call, input, rows, 1), columns);
  }
  Value matrices = moveAxis(call, input, axes[1], rank - 1);
  matrices = moveAxis(call, matrices, axes[0], rank - 2);
  Sizes sizes = call.getSizes(input);
  if (call.isRefused())
    return input;
  sizes[rows] = sizes[columns] = getConstantSize(call, 1);
  return call.reshape(
      call.reduce(kind, findStoredSingularValues(call, matrices), rank - 1),
      sizes);
}

static Value buildNormOfMatrices(Call &call) {
  Value norms = matrixNorm(call, getPromotedInput(call));
  if (call.flag("keepdim") || call.isRefused())
    return norms;
  return call.squeeze(norms, call.has("dim")
                                 ? call.axes("dim", norms)
                                 : getAxesFrom(getRank(norms) - 2, norms));
}

static Value buildRenorm(Call &call) {
  Value input = call.tensor(0);
  Shape axes = getAxesFrom(0, input);
  llvm::erase(axes, call.axis("dim", input));
  Value norms = vectorNorm(call, input, axes, call.real("p"));
  Value most = call.literal(call.real("maxnorm"));
  Value isLong = call.binary(BinaryKind::gt, norms, most);
  Value shrunk = divide(call, most, add(call, norms, call.literal(1e-7)));
  return multiply(call, input, call.where(isLong, shrunk, call.literal(1.0)));
}

void addLinearAlgebraOperators(OperatorTable &table) {
  table.add("linalg_vecdot", buildVectorDot);
  table.add("linalg_vander", buildVandermonde);
  table.add("matrix_power linalg_matrix_power", buildPowerOfMatrices);
  table.add("linalg_matrix_norm", buildNormOfMatrices);
  table.add("renorm", buildRenorm);
  table.addView("linalg_diagonal", [](Call &call) {
    Value input = call.tensor(0);
    return takeDiagonal(call, input, call.axis("dim1", input, -2),
                        call.axis("dim2", input, -1),
                        call.integer("offset", 0));
  });
  addMatrixFunctionOperators(table);
}

} // namespace mlir::armedge
