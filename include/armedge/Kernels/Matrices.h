// Functions of whole matrices, in double, for weights that are computed once.

#ifndef ARMEDGE_KERNELS_MATRICES_H
#define ARMEDGE_KERNELS_MATRICES_H

#include "armedge/Support/HostTensor.h"
#include <vector>

namespace mlir::armedge {

struct DenseMatrix {
  /// Filled with zeros.
  DenseMatrix(int64_t rows, int64_t columns)
      : rows(rows), columns(columns), elements(rows * columns) {}
  static DenseMatrix identity(int64_t rows, int64_t columns);

  MutableArrayRef<double> operator[](int64_t row) {
    return MutableArrayRef(elements).slice(row * columns, columns);
  }
  ArrayRef<double> operator[](int64_t row) const {
    return ArrayRef(elements).slice(row * columns, columns);
  }

  DenseMatrix transposed() const;
  /// With zeros above the diagonal.
  DenseMatrix lower() const;

  int64_t rows;
  int64_t columns;
  std::vector<double> elements;
};

DenseMatrix operator*(const DenseMatrix &lhs, const DenseMatrix &rhs);

// These take square matrices.

/// Fails if the matrix is singular.
std::optional<DenseMatrix> invertMatrix(const DenseMatrix &matrix);

struct Determinant {
  double sign;
  double logarithm;
};
Determinant findDeterminant(DenseMatrix matrix);

/// The lower factor, from the lower triangle. Fails unless the matrix is
/// positive definite.
std::optional<DenseMatrix> factorCholesky(const DenseMatrix &matrix);

/// The elements must be finite.
DenseMatrix exponentiateMatrix(DenseMatrix matrix);

// These take any shape.

/// LAPACK's `orgqr`: the first `columns` of the product of one reflection for
/// each of `factors`, whose vectors lie below the diagonal.
DenseMatrix multiplyReflections(const DenseMatrix &vectors,
                                ArrayRef<double> factors, int64_t columns);

/// Q and R with LAPACK's signs. Q is square if `isComplete`.
std::pair<DenseMatrix, DenseMatrix> factorQr(DenseMatrix matrix,
                                             bool isComplete);

/// Descending.
std::vector<double> findSingularValues(const DenseMatrix &matrix);

/// Drops the singular values up to `absolute`, and up to `relative` times the
/// largest.
DenseMatrix pseudoInvert(const DenseMatrix &matrix, double absolute,
                         double relative);

} // namespace mlir::armedge

#endif // ARMEDGE_KERNELS_MATRICES_H
