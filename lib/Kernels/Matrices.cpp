#include "armedge/Kernels/Matrices.h"
#include "llvm/ADT/Sequence.h"
#include <cmath>
#include <numeric>

namespace mlir::armedge {

static void addScaledRow(MutableArrayRef<double> sum, double factor,
                         ArrayRef<double> row) {
  if (factor != 0)
    for (size_t index = 0; index < sum.size(); ++index)
      sum[index] += factor * row[index];
}

static double multiplyRows(ArrayRef<double> lhs, ArrayRef<double> rhs) {
  return std::inner_product(lhs.begin(), lhs.end(), rhs.begin(), 0.0);
}

DenseMatrix DenseMatrix::identity(int64_t rows, int64_t columns) {
  DenseMatrix result(rows, columns);
  for (int64_t index : llvm::seq(std::min(rows, columns)))
    result[index][index] = 1;
  return result;
}

DenseMatrix DenseMatrix::transposed() const {
  DenseMatrix result(columns, rows);
  for (auto [index, element] : llvm::enumerate(elements))
    result[int64_t(index) % columns][index / columns] = element;
  return result;
}

DenseMatrix DenseMatrix::lower() const {
  DenseMatrix result = *this;
  for (int64_t row : llvm::seq(std::min(rows, columns)))
    llvm::fill(result[row].drop_front(row + 1), 0);
  return result;
}

DenseMatrix operator*(const DenseMatrix &lhs, const DenseMatrix &rhs) {
  DenseMatrix product(lhs.rows, rhs.columns);
  for (int64_t row : llvm::seq(lhs.rows))
    for (int64_t inner : llvm::seq(lhs.columns))
      addScaledRow(product[row], lhs[row][inner], rhs[inner]);
  return product;
}

/// Gauss-Jordan elimination, which turns the leading square of `matrix` into
/// the identity unless it is singular.
static Determinant eliminateSquare(DenseMatrix &matrix) {
  Determinant determinant{1, 0};
  for (int64_t step : llvm::seq(matrix.rows)) {
    int64_t best = step;
    for (int64_t row : llvm::seq(step, matrix.rows))
      if (std::abs(matrix[row][step]) > std::abs(matrix[best][step]))
        best = row;
    double pivot = matrix[best][step];
    if (pivot == 0)
      return {0, -INFINITY};
    if (best != step)
      std::ranges::swap_ranges(matrix[step], matrix[best]);
    determinant.sign *= (best != step) == (pivot < 0) ? 1 : -1;
    determinant.logarithm += std::log(std::abs(pivot));
    for (double &element : matrix[step])
      element /= pivot;
    for (int64_t row : llvm::seq(matrix.rows))
      if (row != step)
        addScaledRow(matrix[row], -matrix[row][step], matrix[step]);
  }
  return determinant;
}

std::optional<DenseMatrix> invertMatrix(const DenseMatrix &matrix) {
  int64_t side = matrix.rows;
  DenseMatrix both(side, 2 * side), inverse(side, side);
  for (int64_t row : llvm::seq(side)) {
    llvm::copy(matrix[row], both[row].begin());
    both[row][side + row] = 1;
  }
  if (eliminateSquare(both).sign == 0)
    return std::nullopt;
  for (int64_t row : llvm::seq(side))
    llvm::copy(both[row].drop_front(side), inverse[row].begin());
  return inverse;
}

Determinant findDeterminant(DenseMatrix matrix) {
  return eliminateSquare(matrix);
}

std::optional<DenseMatrix> factorCholesky(const DenseMatrix &matrix) {
  DenseMatrix factor(matrix.rows, matrix.rows);
  for (int64_t row : llvm::seq(matrix.rows))
    for (int64_t column : llvm::seq(row + 1)) {
      double rest =
          matrix[row][column] -
          multiplyRows(factor[row].take_front(column), factor[column]);
      if (column == row && !(rest > 0))
        return std::nullopt;
      factor[row][column] =
          column == row ? std::sqrt(rest) : rest / factor[column][column];
    }
  return factor;
}

/// Taylor's series of a fraction of the matrix, squared back up.
DenseMatrix exponentiateMatrix(DenseMatrix matrix) {
  // With a norm below 1/4, the next term is below 1e-14.
  static constexpr int kTerms = 10;
  int exponent = 0;
  std::frexp(std::sqrt(multiplyRows(matrix.elements, matrix.elements)),
             &exponent);
  int squarings = std::max(exponent + 2, 0);
  for (double &element : matrix.elements)
    element = std::ldexp(element, -squarings);
  DenseMatrix result = DenseMatrix::identity(matrix.rows, matrix.rows);
  for (int term = kTerms; term > 0; --term) {
    DenseMatrix product = matrix * result;
    result = DenseMatrix::identity(matrix.rows, matrix.rows);
    addScaledRow(result.elements, 1.0 / term, product.elements);
  }
  for (; squarings > 0; --squarings)
    result = result * result;
  return result;
}

/// Multiplies the columns of `target` from `first` on by the reflection whose
/// vector is 1 in row `step`, and below that column `step` of `vectors`.
static void reflectColumns(DenseMatrix &target, int64_t first,
                           const DenseMatrix &vectors, int64_t step,
                           double factor) {
  auto getVector = [&](int64_t row) {
    return row == step ? 1 : vectors[row][step];
  };
  std::vector<double> sums(target.columns - first);
  for (int64_t row : llvm::seq(step, target.rows))
    addScaledRow(sums, getVector(row), target[row].drop_front(first));
  for (int64_t row : llvm::seq(step, target.rows))
    addScaledRow(target[row].drop_front(first), -factor * getVector(row), sums);
}

DenseMatrix multiplyReflections(const DenseMatrix &vectors,
                                ArrayRef<double> factors, int64_t columns) {
  DenseMatrix product = DenseMatrix::identity(vectors.rows, columns);
  for (int64_t step : llvm::reverse(llvm::seq(int64_t(factors.size()))))
    reflectColumns(product, step, vectors, step, factors[step]);
  return product;
}

std::pair<DenseMatrix, DenseMatrix> factorQr(DenseMatrix matrix,
                                             bool isComplete) {
  int64_t steps = std::min(matrix.rows, matrix.columns);
  std::vector<double> factors(steps);
  for (int64_t step : llvm::seq(steps)) {
    double head = matrix[step][step], below = 0;
    for (int64_t row : llvm::seq(step + 1, matrix.rows))
      below += matrix[row][step] * matrix[row][step];
    if (below == 0)
      continue;
    double diagonal = -std::copysign(std::sqrt(head * head + below), head);
    factors[step] = (diagonal - head) / diagonal;
    matrix[step][step] = diagonal;
    for (int64_t row : llvm::seq(step + 1, matrix.rows))
      matrix[row][step] /= head - diagonal;
    reflectColumns(matrix, step + 1, matrix, step, factors[step]);
  }
  DenseMatrix upper(isComplete ? matrix.rows : steps, matrix.columns);
  for (int64_t row : llvm::seq(steps))
    llvm::copy(matrix[row].drop_front(row), &upper[row][row]);
  return {multiplyReflections(matrix, factors, upper.rows), upper};
}

/// Jacobi's method: turns pairs of the rows of a wide matrix until all are
/// orthogonal, and those of `follower` alike. Their lengths are then its
/// singular values.
static void orthogonalizeRows(DenseMatrix &matrix, DenseMatrix &follower) {
  static constexpr int kMaxSweeps = 40;
  static constexpr double kCosineOfOrthogonal = 1e-12;
  auto turn = [](MutableArrayRef<double> a, MutableArrayRef<double> b,
                 double cosine, double sine) {
    for (size_t index = 0; index < a.size(); ++index)
      std::tie(a[index], b[index]) =
          std::pair(cosine * a[index] - sine * b[index],
                    sine * a[index] + cosine * b[index]);
  };
  bool hasTurned = true;
  for (int sweep = 0; sweep < kMaxSweeps && hasTurned; ++sweep) {
    hasTurned = false;
    for (int64_t second : llvm::seq(matrix.rows))
      for (int64_t first : llvm::seq(second)) {
        double a = multiplyRows(matrix[first], matrix[first]);
        double b = multiplyRows(matrix[second], matrix[second]);
        double both = multiplyRows(matrix[first], matrix[second]);
        if (std::abs(both) <= kCosineOfOrthogonal * std::sqrt(a * b))
          continue;
        double angle = std::atan(2 * both / (b - a)) / 2;
        turn(matrix[first], matrix[second], std::cos(angle), std::sin(angle));
        turn(follower[first], follower[second], std::cos(angle),
             std::sin(angle));
        hasTurned = true;
      }
  }
}

static std::vector<double> measureRows(const DenseMatrix &matrix) {
  std::vector<double> lengths;
  for (int64_t row : llvm::seq(matrix.rows))
    lengths.push_back(std::sqrt(multiplyRows(matrix[row], matrix[row])));
  return lengths;
}

std::vector<double> findSingularValues(const DenseMatrix &matrix) {
  DenseMatrix wide =
      matrix.rows > matrix.columns ? matrix.transposed() : matrix;
  DenseMatrix none(wide.rows, 0);
  orthogonalizeRows(wide, none);
  std::vector<double> values = measureRows(wide);
  llvm::sort(values, std::greater());
  return values;
}

DenseMatrix pseudoInvert(const DenseMatrix &matrix, double absolute,
                         double relative) {
  if (matrix.rows > matrix.columns)
    return pseudoInvert(matrix.transposed(), absolute, relative).transposed();
  DenseMatrix rows = matrix;
  DenseMatrix rotation = DenseMatrix::identity(matrix.rows, matrix.rows);
  orthogonalizeRows(rows, rotation);
  std::vector<double> values = measureRows(rows);
  double least = std::max(absolute, relative * *llvm::max_element(values));
  for (auto [row, value] : llvm::enumerate(values))
    for (double &element : rotation[int64_t(row)])
      element = value > least ? element / (value * value) : 0;
  return rows.transposed() * rotation;
}

} // namespace mlir::armedge
