#include "Operators/MatrixFunctions.h"
#include "Core/Recipes.h"
#include "Core/StoredExpression.h"
#include "Operators/Operators.h"
#include "armedge/Dialect/ImportMarks.h"
#include "armedge/Kernels/Matrices.h"
#include <cfloat>

namespace mlir::armedge {

namespace {
/// Reads the operands of one call, and stores its results.
class MatrixFolder {
public:
  using Function = function_ref<std::optional<DenseMatrix>(DenseMatrix)>;

  explicit MatrixFolder(Call &call) : call(call) {}

  /// Of doubles. Null if the call is refused.
  HostTensor read(Value tensor) {
    std::optional<StoredExpression> expression = StoredExpression::of(tensor);
    HostTensor data = expression && !call.isRefused()
                          ? StoredExpression::evaluate(tensor)
                          : HostTensor();
    if (!call.require(bool(data), "it takes only a matrix that follows from "
                                  "weights and constants, not from inputs or "
                                  "state"))
      return {};
    call.freezeAll(expression->getSources());
    if (StringAttr name = expression->findTrainable())
      trainable = name;
    data = data.cast(DType::F64);
    auto isFinite = [](double element) { return std::isfinite(element); };
    return call.require(llvm::all_of(data.values<double>(), isFinite),
                        "its operand holds an infinity or NaN")
               ? data
               : HostTensor();
  }

  /// Applies `function` to each matrix in turn. `failure` tells what is wrong
  /// with one for which it fails.
  Value map(Value matrices, Function function, StringRef failure = "") {
    // About the multiplications of one product of such matrices.
    static constexpr double kMaxWork = 1 << 30;
    HostTensor data =
        call.requireRank(matrices, 2) ? read(matrices) : HostTensor();
    if (!data || !call.require(data.getNumElements() > 0, "it is empty"))
      return matrices;
    Shape shape(data.getShape().drop_back(2));
    DenseMatrix matrix(data.getShape().end()[-2], data.getShape().back());
    if (!call.require(double(data.getNumElements()) *
                              double(std::min(matrix.rows, matrix.columns)) <=
                          kMaxWork,
                      "its matrices are too large; compute it in PyTorch, and "
                      "store the result"))
      return matrices;
    std::vector<double> elements;
    std::optional<DenseMatrix> result;
    for (ArrayRef<double> rest = data.values<double>(); !rest.empty();
         rest = rest.drop_front(matrix.elements.size())) {
      matrix.elements = rest.take_front(matrix.elements.size());
      result = function(matrix);
      if (!call.require(result.has_value(), "its matrix is " + failure))
        return matrices;
      llvm::append_range(elements, result->elements);
    }
    call.require(
        llvm::none_of(elements, [](double x) { return std::isnan(x); }),
        "its result holds NaN");
    shape.append({result->rows, result->columns});
    Value stored = makeTable(
        call, HostTensor::copyOf<double>(shape, elements).cast(DType::F32),
        "result");
    if (trainable)
      stored.getDefiningOp()->setDiscardableAttr(kComputedFromMark, trainable);
    return stored;
  }

  Value mapSquare(Value matrices, Function function, StringRef failure = "") {
    call.require(call.getSize(matrices, -1) == call.getSize(matrices, -2) ||
                     !hasStaticShape(matrices),
                 "its matrix is not square");
    return map(matrices, function, failure);
  }

private:
  Call &call;
  StringAttr trainable;
};
} // namespace

static DenseMatrix makeRowMatrix(ArrayRef<double> elements) {
  DenseMatrix row(1, int64_t(elements.size()));
  row.elements = elements;
  return row;
}

/// The `_ex` variants also tell of errors, which here refuse the call.
static Results withoutErrors(Call &call, Value result) {
  call.ignore({"check_errors"});
  Results results(result);
  if (size_t count = call.getNumResults(); count > 1) {
    results.resize(count);
    results.back() =
        call.full(call.getSizes(call.getResultMeta(count - 1).exampleShape), 0,
                  call.builder.getI32Type());
  }
  return results;
}

Value invertStoredMatrices(Call &call, Value matrices) {
  return MatrixFolder(call).mapSquare(matrices, invertMatrix, "singular");
}

/// Only the matrix must be known: its inverse is a weight.
static Value applyInverse(Call &call, Value inverse, Value other) {
  return call.flag("left", true) ? call.matmul(inverse, other)
                                 : multiplyMatrices(call, other, inverse);
}

static Results buildSolve(Call &call) {
  Value inverse = invertStoredMatrices(call, call.tensor(0));
  Value other = call.tensor(1);
  if (call.isRefused())
    return {};
  int64_t rank = getRank(other);
  if (rank != 1 && getShape(other) != getShape(inverse).drop_back())
    return withoutErrors(call, applyInverse(call, inverse, other));
  Value columns = applyInverse(call, inverse, call.unsqueeze(other, rank));
  return withoutErrors(call, call.squeeze(columns, getRank(columns) - 1));
}

static Value invertTriangles(Call &call, Value matrices, bool isUpper,
                             bool transposes) {
  bool isUnit = call.flag("unitriangular");
  auto invert = [&](const DenseMatrix &matrix) {
    DenseMatrix lower = (isUpper ? matrix.transposed() : matrix).lower();
    for (int64_t index : llvm::seq(isUnit ? lower.rows : 0))
      lower[index][index] = 1;
    return invertMatrix(isUpper != transposes ? lower.transposed() : lower);
  };
  return MatrixFolder(call).mapSquare(matrices, invert, "singular");
}

static Value buildSolveTriangular(Call &call) {
  Value inverse =
      invertTriangles(call, call.tensor(0), call.flag("upper"), false);
  return applyInverse(call, inverse, call.tensor(1));
}

static Results buildTriangularSolve(Call &call) {
  Value matrices = call.tensor(1);
  Value inverse = invertTriangles(call, matrices, call.flag("upper", true),
                                  call.flag("transpose"));
  Value solution = call.matmul(inverse, call.tensor(0));
  return {solution,
          call.isResultUsed(1)
              ? broadcastTo(call, matrices,
                            call.getSizes(call.getResultMeta(1).exampleShape))
              : nullptr};
}

static Results buildCholesky(Call &call) {
  bool isUpper = call.flag("upper");
  auto factor = [&](const DenseMatrix &matrix) {
    auto lower = factorCholesky(isUpper ? matrix.transposed() : matrix);
    return lower && isUpper ? lower->transposed() : lower;
  };
  return withoutErrors(call,
                       MatrixFolder(call).mapSquare(call.tensor(0), factor,
                                                    "not positive definite"));
}

static Value invertByCholesky(Call &call, Value factors) {
  bool isUpper = call.flag("upper");
  auto invert = [&](const DenseMatrix &factor) {
    auto inverse =
        invertMatrix((isUpper ? factor.transposed() : factor).lower());
    return inverse ? inverse->transposed() * *inverse : inverse;
  };
  return MatrixFolder(call).mapSquare(factors, invert, "singular");
}

static Value mapDeterminants(Call &call, double (*function)(Determinant)) {
  Value result =
      MatrixFolder(call).mapSquare(call.tensor(0), [&](DenseMatrix matrix) {
        return makeRowMatrix(function(findDeterminant(std::move(matrix))));
      });
  return replaceAxes(call, result, getRank(result) - 2, 2, {});
}

static Value buildDeterminant(Call &call) {
  return mapDeterminants(
      call, [](Determinant d) { return d.sign * std::exp(d.logarithm); });
}

static Value buildLogDeterminant(Call &call) {
  return mapDeterminants(
      call, [](Determinant d) { return d.sign < 0 ? NAN : d.logarithm; });
}

static Results buildSignedLogDeterminant(Call &call) {
  return {mapDeterminants(call, [](Determinant d) { return d.sign; }),
          mapDeterminants(call, [](Determinant d) { return d.logarithm; })};
}

static Value buildReflections(Call &call) {
  MatrixFolder folder(call);
  Value vectors = call.tensor(0);
  HostTensor factors = folder.read(call.tensor(1));
  if (!factors || !call.requireRank(vectors, 2) ||
      !call.require(factors.getRank() == getRank(vectors) - 1 &&
                        factors.getShape().drop_back() ==
                            getShape(vectors).drop_back(2) &&
                        factors.getShape().back() <=
                            *llvm::min_element(getShape(vectors).take_back(2)),
                    "its factors do not fit its vectors"))
    return {};
  ArrayRef<double> rest = factors.values<double>();
  return folder.map(vectors, [&](const DenseMatrix &matrix) {
    ArrayRef<double> own = rest.take_front(factors.getShape().back());
    rest = rest.drop_front(own.size());
    return multiplyReflections(matrix, own, matrix.columns);
  });
}

static Results buildQr(Call &call) {
  Value input = call.tensor(0);
  StringRef mode = call.text("mode", "reduced");
  bool isComplete = mode == "complete" || !call.flag("some", true);
  if (isComplete &&
      !requireTableSize(call, Shape(2, call.getStaticSize(input, -2))))
    return {};
  MatrixFolder folder(call);
  auto factor = [&](bool wantsQ) {
    return folder.map(input, [&](DenseMatrix matrix) {
      auto [q, r] = factorQr(std::move(matrix), isComplete);
      return wantsQ ? q : r;
    });
  };
  return {mode == "r" ? nullptr : factor(true), factor(false)};
}

static Value buildPseudoInverse(Call &call) {
  MatrixFolder folder(call);
  auto getTolerance = [&](Key key) -> std::optional<double> {
    if (!call.isTensor(key))
      return call.has(key) ? std::optional(call.real(key)) : std::nullopt;
    HostTensor given = folder.read(call.tensor(key));
    bool isOne = call.require(given && given.getNumElements() == 1,
                              "it has several tolerances");
    return isOne ? given.getElement(0) : 0;
  };
  double absolute = getTolerance("atol").value_or(0);
  std::optional<double> relative =
      getTolerance(call.has("rcond") ? "rcond" : "rtol");
  bool isSymmetric = call.flag("hermitian");
  return folder.map(call.tensor(0), [&](DenseMatrix matrix) {
    int64_t side = std::max(matrix.rows, matrix.columns);
    if (isSymmetric && matrix.rows == matrix.columns)
      for (int64_t row : llvm::seq(side))
        for (int64_t column : llvm::seq(row))
          matrix[column][row] = matrix[row][column];
    return pseudoInvert(
        matrix, absolute,
        relative.value_or(absolute > 0 ? 0 : FLT_EPSILON * double(side)));
  });
}

Value findStoredSingularValues(Call &call, Value matrices) {
  return MatrixFolder(call).map(matrices, [](const DenseMatrix &matrix) {
    return makeRowMatrix(findSingularValues(matrix));
  });
}

static Value buildSingularValues(Call &call) {
  call.ignore({"driver", "full_matrices", "compute_uv"});
  Value values = findStoredSingularValues(call, call.tensor(0));
  return call.squeeze(values, getRank(values) - 2);
}

void addMatrixFunctionOperators(OperatorTable &table) {
  table.add("inverse linalg_inv linalg_inv_ex", [](Call &call) {
    return withoutErrors(call, invertStoredMatrices(call, call.tensor(0)));
  });
  table.add("linalg_solve linalg_solve_ex _linalg_solve_ex", buildSolve);
  table.add("linalg_solve_triangular", buildSolveTriangular);
  table.add("triangular_solve", buildTriangularSolve);
  table.add("cholesky linalg_cholesky linalg_cholesky_ex", buildCholesky);
  table.add("cholesky_inverse",
            [](Call &call) { return invertByCholesky(call, call.tensor(0)); });
  table.add("cholesky_solve", [](Call &call) {
    Value inverse = invertByCholesky(call, call.tensor(1));
    return call.matmul(inverse, call.tensor(0));
  });
  table.add("det linalg_det _linalg_det", buildDeterminant);
  table.add("logdet", buildLogDeterminant);
  table.add("slogdet linalg_slogdet _linalg_slogdet",
            buildSignedLogDeterminant);
  table.add("matrix_exp linalg_matrix_exp", [](Call &call) {
    return MatrixFolder(call).mapSquare(call.tensor(0), exponentiateMatrix);
  });
  table.add("orgqr linalg_householder_product", buildReflections);
  table.add("qr linalg_qr", buildQr);
  table.add("pinverse linalg_pinv", buildPseudoInverse);
  table.add("linalg_svdvals", buildSingularValues);
  // The signs of singular vectors are LAPACK's choice.
  table.add("linalg_svd _linalg_svd", [](Call &call) {
    return Results{nullptr, buildSingularValues(call)};
  });
  table.add("_linalg_check_errors", [](Call &call) {
    call.ignore({"info", "api_name", "is_matrix"});
    return Results();
  });
}

} // namespace mlir::armedge
