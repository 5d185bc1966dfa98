#include "MatrixProduct.h"

#include "Kernel.h"
#include "armedge/Kernels/Elementwise.h"
#include "armedge/Kernels/Gemm.h"

namespace mlir::armedge::tosa_kernels {

/// A float holds every integer up to this one.
static constexpr int64_t kExactFloatLimit = 1 << 24;

/// `gemm` repacks the weights on each call, which fewer rows would not repay.
static constexpr int64_t kMinTileRows = 256;

HostTensor subtractZeroPoint(const HostTensor &tensor, int32_t zeroPoint,
                             DType dtype) {
  if (isFloat(tensor.getDType()) ||
      (tensor.getDType() == dtype && zeroPoint == 0))
    return tensor;
  return visitDType(dtype, [&]<typename Out>(Out) {
    auto subtract = [=](int32_t value) { return Out(value - zeroPoint); };
    return tensor.getDType() == DType::I8
               ? mapElements<int8_t>(tensor, subtract)
               : mapElements<int16_t>(tensor, subtract);
  });
}

Digits::Digits(const HostTensor &tensor, int32_t zeroPoint) {
  if (tensor.getDType() != DType::I16) {
    planes = {subtractZeroPoint(tensor, zeroPoint, DType::F32)};
    bound = 128 + std::abs(zeroPoint);
    return;
  }
  // TOSA allows int16 no zero point. The low digit is signed, to keep it small.
  planes = {
      mapElements<int16_t>(tensor, [](int16_t x) { return float(int8_t(x)); }),
      mapElements<int16_t>(tensor,
                           [](int16_t x) { return float((x + 128) >> 8); })};
  bound = 128;
}

namespace {
/// The product for a run of output pixels.
struct Tile {
  int64_t firstRow, rows, columns, depth;
};
} // namespace

/// Lays the windows of a tile's pixels out as the rows of a matrix.
static HostTensor gatherWindows(const HostTensor &input, const Window &window,
                                const Tile &tile) {
  if (window.isPointwise())
    return input.strided({tile.rows * tile.depth}, {1},
                         tile.firstRow * tile.depth);
  auto matrix = HostTensor::allocate(DType::F32, {tile.rows, tile.depth});
  const float *in = input.values<float>().data();
  float *out = matrix.mutableValues<float>().data();
  int64_t channels = input.getShape().back();
  for (int64_t row = 0; row < tile.rows; ++row, out += tile.depth) {
    std::fill_n(out, tile.depth, 0.0f);
    window.forEachTap(tile.firstRow + row, [&](int64_t tap, int64_t pixel) {
      std::copy_n(in + pixel * channels, channels, out + tap * channels);
    });
  }
  return matrix;
}

/// Adds `lhs * rhs << shift` in steps of a depth that floats sum exactly.
template <typename Sum>
static void addExactly(const Tile &tile, const float *lhs, const float *rhs,
                       int64_t maxStep, int shift, Sum *sums) {
  int64_t count = tile.rows * tile.columns;
  auto scratch = HostTensor::allocate(DType::F32, {count});
  float *partial = scratch.mutableValues<float>().data();
  int64_t step =
      llvm::divideCeil(tile.depth, llvm::divideCeil(tile.depth, maxStep));
  for (int64_t at = 0; at < tile.depth; at += step) {
    gemm(tile.rows, tile.columns, std::min(step, tile.depth - at),
         {lhs + at, tile.depth}, {rhs + at * tile.columns, tile.columns},
         partial, tile.columns);
    for (int64_t i = 0; i < count; ++i)
      sums[i] += Sum(int32_t(partial[i])) << shift;
  }
}

static void addTile(const Digits &input, const Window &window,
                    const Digits &weights, int64_t group, const Tile &tile,
                    HostTensor &sums) {
  int64_t maxStep = kExactFloatLimit / (input.bound * weights.bound);
  int64_t offset = tile.firstRow * tile.columns;
  for (auto [i, inputPlane] : llvm::enumerate(input.planes)) {
    HostTensor windows = gatherWindows(inputPlane, window, tile);
    const float *lhs = windows.values<float>().data();
    for (auto [j, weightPlane] : llvm::enumerate(weights.planes)) {
      const float *rhs =
          &weightPlane.values<float>()[group * tile.depth * tile.columns];
      int shift = 8 * (i + j);
      if (sums.getDType() == DType::I32)
        addExactly(tile, lhs, rhs, maxStep, shift,
                   &sums.mutableValues<int32_t>()[offset]);
      else if (sums.getDType() == DType::I64)
        addExactly(tile, lhs, rhs, maxStep, shift,
                   &sums.mutableValues<int64_t>()[offset]);
      else
        gemm(tile.rows, tile.columns, tile.depth, {lhs, tile.depth},
             {rhs, tile.columns}, &sums.mutableValues<float>()[offset],
             tile.columns, /*accumulate=*/true);
    }
  }
}

void addProducts(const Digits &input, const Window &window,
                 const Digits &weights, HostTensor &sums) {
  ArrayRef<int64_t> shape = weights.planes[0].getShape();
  int64_t groups = shape[0], depth = shape[1], columns = shape[2];
  int64_t groupRows = sums.getNumElements() / columns / groups;
  int64_t maxRows =
      std::max(kMinTileRows, kTileElements / std::max(depth, columns));
  int64_t groupTiles = llvm::divideCeil(groupRows, maxRows);
  forEachTile(groups * groupTiles, 1, [&](int64_t index, int64_t) {
    int64_t group = index / groupTiles, part = index % groupTiles;
    int64_t begin = groupRows * part / groupTiles;
    int64_t end = groupRows * (part + 1) / groupTiles;
    addTile(input, window, weights, group,
            {group * groupRows + begin, end - begin, columns, depth}, sums);
  });
}

} // namespace mlir::armedge::tosa_kernels
