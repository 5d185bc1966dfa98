// The operands are small integers, so every order of the sums is exact.

#include "armedge/Kernels/Gemm.h"
#include "armedge/Kernels/Linear.h"

#include <gtest/gtest.h>
#include <numeric>
#include <random>

namespace mlir::armedge {
namespace {

std::vector<float> drawIntegers(int64_t count, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<float> values(count);
  for (float &value : values)
    value = float(random() % 17) - 8;
  return values;
}

void checkGemm(int64_t rows, int64_t columns, int64_t depth, bool lhsTransposed,
               bool rhsTransposed, bool accumulate) {
  // All rows have gaps between them, which must stay as they are.
  int64_t lhsStride = (lhsTransposed ? rows : depth) + 1;
  int64_t rhsStride = (rhsTransposed ? depth : columns) + 2,
          stride = columns + 3;
  std::vector<float> lhs =
      drawIntegers(lhsStride * (lhsTransposed ? depth : rows), 1);
  std::vector<float> rhs =
      drawIntegers(rhsStride * (rhsTransposed ? columns : depth), 2);
  std::vector<float> result = drawIntegers(rows * stride, 3), expected = result;
  for (int64_t r = 0; r < rows; ++r)
    for (int64_t c = 0; c < columns; ++c) {
      float &sum = expected[r * stride + c];
      sum = accumulate ? sum : 0;
      for (int64_t k = 0; k < depth; ++k)
        sum += lhs[lhsTransposed ? k * lhsStride + r : r * lhsStride + k] *
               rhs[rhsTransposed ? c * rhsStride + k : k * rhsStride + c];
    }
  gemm(rows, columns, depth, {lhs.data(), lhsStride, lhsTransposed},
       {rhs.data(), rhsStride, rhsTransposed}, result.data(), stride,
       accumulate);
  EXPECT_TRUE(result == expected)
      << rows << "x" << columns << "x" << depth << " with " << lhsTransposed
      << rhsTransposed << accumulate;
}

TEST(Gemm, IsRightAtTheEdgesOfVectorsAndBlocks) {
  for (int64_t rows : {0, 1, 3, 8, 13})
    for (int64_t columns : {0, 1, 7, 16, 67, 131})
      for (int64_t depth : {0, 1, 5, 19, 385})
        for (int flags = 0; flags < 8; ++flags)
          checkGemm(rows, columns, depth, flags & 1, flags & 2, flags & 4);
}

TEST(Gemm, ServesALinearLayerOfFewOrManyRows) {
  constexpr int64_t kColumns = 11, kDepth = 37;
  std::vector<float> weight = drawIntegers(kColumns * kDepth, 1),
                     bias = drawIntegers(kColumns, 2);
  for (int64_t rows : {1, 11, 12}) {
    std::vector<float> input = drawIntegers(rows * kDepth, 3), expected;
    for (int64_t r = 0; r < rows; ++r)
      for (int64_t c = 0; c < kColumns; ++c)
        expected.push_back(std::inner_product(&input[r * kDepth],
                                              &input[r * kDepth] + kDepth,
                                              &weight[c * kDepth], bias[c]));
    HostTensor result =
        applyLinear(HostTensor::copyOf<float>({rows, kDepth}, input),
                    HostTensor::copyOf<float>({kColumns, kDepth}, weight),
                    HostTensor::copyOf<float>({kColumns}, bias));
    EXPECT_EQ(result.values<float>().vec(), expected);
  }
}

} // namespace
} // namespace mlir::armedge
