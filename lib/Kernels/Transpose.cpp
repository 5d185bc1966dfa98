#include "Transpose.h"

#include <algorithm>
#include <cstring>

namespace mlir::armedge {

/// Of four rows and four columns.
static void transposeSquare(const float *from, int64_t fromStride, float *to,
                            int64_t toStride) {
  using Row [[gnu::vector_size(4 * sizeof(float))]] = float;
  Row in[4];
  for (int row = 0; row < 4; ++row)
    std::memcpy(&in[row], from + row * fromStride, sizeof(Row));
  auto zipLow = [](Row a, Row b) {
    return __builtin_shufflevector(a, b, 0, 4, 1, 5);
  };
  auto zipHigh = [](Row a, Row b) {
    return __builtin_shufflevector(a, b, 2, 6, 3, 7);
  };
  Row evenLow = zipLow(in[0], in[2]), oddLow = zipLow(in[1], in[3]);
  Row evenHigh = zipHigh(in[0], in[2]), oddHigh = zipHigh(in[1], in[3]);
  Row out[] = {zipLow(evenLow, oddLow), zipHigh(evenLow, oddLow),
               zipLow(evenHigh, oddHigh), zipHigh(evenHigh, oddHigh)};
  for (int column = 0; column < 4; ++column)
    std::memcpy(to + column * toStride, &out[column], sizeof(Row));
}

void transposeMatrix(const float *from, int64_t fromStride, float *to,
                     int64_t toStride, int64_t rows, int64_t columns) {
  static constexpr int64_t kTile = 16;
  for (int64_t top = 0; top < rows; top += kTile) {
    int64_t bottom = std::min(top + kTile, rows), column = 0;
    // The last square of a row or a column overlaps the one before it.
    for (; rows >= 4 && columns >= 4 && column < columns; column += 4) {
      int64_t left = std::min(column, columns - 4);
      for (int64_t next = top; next < bottom; next += 4) {
        int64_t row = std::min(next, rows - 4);
        transposeSquare(from + row * fromStride + left, fromStride,
                        to + left * toStride + row, toStride);
      }
    }
    for (; column < columns; ++column)
      for (int64_t row = top; row < bottom; ++row)
        to[column * toStride + row] = from[row * fromStride + column];
  }
}

} // namespace mlir::armedge
