#include "Arithmetic/Arithmetic.h"

namespace mlir::armedge::npu {

namespace {
/// A position of the input on one axis, and its weight.
struct Neighbour {
  int64_t at, weight;
};
} // namespace

/// Bilinear weights add up to the unit, which only the output stage divides by.
static std::array<Neighbour, 2> findNeighbours(const Resize &work, int axis,
                                               int64_t size, int64_t output) {
  int64_t unit = work.unit[axis];
  int64_t position = output * work.step[axis] + work.offset[axis];
  int64_t before = llvm::divideFloorSigned(position, unit);
  int64_t part = position - before * unit;
  auto clamp = [&](int64_t at) { return std::clamp<int64_t>(at, 0, size - 1); };
  if (work.mode == Resize::Mode::Bilinear)
    return {{{clamp(before), unit - part}, {clamp(before + 1), part}}};
  bool roundsUp = work.mode == Resize::Mode::Nearest && 2 * part >= unit;
  return {{{clamp(before + roundsUp), 1}, {0, 0}}};
}

TileArithmetic prepareResize(const Kernel &kernel, const Resize &work,
                             const Memory &memory) {
  constexpr int kFractionBits = 16;
  const FeatureMap &map = kernel.inputs[0];
  int64_t depth = map.shape[C];
  std::vector<int64_t> image(getVolume(map.shape));
  Operand(map, map.shape, memory)
      .load(0, map.shape[Y] * map.shape[X], image.data());
  auto compute = [&, depth, image = std::move(image)](const Tile &tile) {
    std::ranges::fill(tile.values, 0);
    for (int64_t index = 0; index < tile.pixels; ++index) {
      int64_t pixel = tile.firstPixel + index, width = kernel.shape[X];
      for (Neighbour row : findNeighbours(work, Y, map.shape[Y], pixel / width))
        for (Neighbour column :
             findNeighbours(work, X, map.shape[X], pixel % width)) {
          int64_t weight = row.weight * column.weight << kFractionBits;
          const int64_t *in =
              &image[(row.at * map.shape[X] + column.at) * depth];
          for (int64_t c = 0; weight && c < depth; ++c)
            tile.values[index * depth + c] += weight * in[c];
        }
    }
    return Error::success();
  };
  return {std::move(compute), 4 * depth};
}

} // namespace mlir::armedge::npu
