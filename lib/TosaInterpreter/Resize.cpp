// RESIZE, by nearest neighbour and bilinear.

#include "Kernel.h"
#include "armedge/Kernels/Movement.h"

namespace mlir::armedge::tosa_kernels {
namespace {

/// An output position lies `fraction / unit` of the way between two inputs.
struct Position {
  int64_t before, after, fraction, unit;

  int64_t getNearest() const { return 2 * fraction >= unit ? after : before; }
};

struct Grid {
  SmallVector<Position> rows, columns;
};

} // namespace

/// The largest numerator of a scale that the specification allows.
static constexpr int64_t kMaxUnit = 1 << 11;

static SmallVector<Position> locate(int64_t inputSize, int64_t outputSize,
                                    int64_t unit, int64_t step,
                                    int64_t offset) {
  auto clamp = [&](int64_t index) {
    return std::clamp<int64_t>(index, 0, inputSize - 1);
  };
  SmallVector<Position> positions;
  for (int64_t i = 0; i < outputSize; ++i) {
    int64_t scaled = i * step + offset;
    int64_t index = llvm::divideFloorSigned(scaled, unit);
    positions.push_back(
        {clamp(index), clamp(index + 1), scaled - index * unit, unit});
  }
  return positions;
}

static HostTensor resizeNearest(const HostTensor &input, const Grid &grid) {
  auto take = [](const HostTensor &image, int64_t axis, ArrayRef<Position> at) {
    return takeSlices(
        image, axis,
        llvm::map_to_vector(at, std::mem_fn(&Position::getNearest)));
  };
  // The slow axis comes first, while an enlarged image is still small.
  return take(take(input, 2, grid.columns), 1, grid.rows);
}

/// An integer result stays multiplied by both units.
template <typename T>
static T blend(T before, T after, const Position &position) {
  T sum = before * T(position.unit - position.fraction) +
          after * T(position.fraction);
  return std::is_floating_point_v<T> ? sum / T(position.unit) : sum;
}

template <typename T>
static HostTensor resizeBilinear(const HostTensor &input, const Grid &grid) {
  HostTensor result = HostTensor::allocate(
      input.getDType(), {input.getDim(0), int64_t(grid.rows.size()),
                         int64_t(grid.columns.size()), input.getDim(3)});
  int64_t channels = input.getDim(3), rowSize = input.getDim(2) * channels;
  T *out = result.mutableValues<T>().data();
  for (int64_t batch = 0; batch < input.getDim(0); ++batch) {
    const T *image = &input.values<T>()[batch * input.getDim(1) * rowSize];
    for (Position y : grid.rows) {
      const T *top = image + y.before * rowSize;
      const T *bottom = image + y.after * rowSize;
      for (Position x : grid.columns) {
        int64_t left = x.before * channels, right = x.after * channels;
        for (int64_t i = 0; i < channels; ++i)
          *out++ = blend(blend(top[left + i], top[right + i], x),
                         blend(bottom[left + i], bottom[right + i], x), y);
      }
    }
  }
  return result;
}

static Expected<Kernel> prepareResize(const OpInfo &info) {
  SmallVector<int64_t> scale = info.getIntegers(1);
  SmallVector<int64_t> offset = info.getIntegers(2);
  if (*llvm::min_element(scale) < 1 || scale[0] > kMaxUnit ||
      scale[2] > kMaxUnit || !llvm::all_of(scale, llvm::isInt<16>) ||
      !llvm::all_of(offset, llvm::isInt<16>))
    return makeError("its scale or offset is outside the range of TOSA");
  ArrayRef<int64_t> from = info.operands[0].shape, to = info.result.shape;
  Grid grid{locate(from[1], to[1], scale[0], scale[1], offset[0]),
            locate(from[2], to[2], scale[2], scale[3], offset[1])};
  if (cast<tosa::ResizeOp>(info.op).getMode() != tosa::ResizeMode::BILINEAR)
    return [=](Operands operands) { return resizeNearest(operands[0], grid); };

  return prepareFor<int8_t, int16_t, float>(
      info.operands[0].dtype, [&]<typename In>(In) {
        using Integer = std::conditional_t<sizeof(In) == 1, int32_t, int64_t>;
        using T = std::conditional_t<std::is_integral_v<In>, Integer, float>;
        return [=](Operands operands) {
          return resizeBilinear<T>(operands[0].cast(getDTypeOf<T>()), grid);
        };
      });
}

void populateResizeRecipes(RecipeTable &table) {
  table["tosa.resize"] = {prepareResize, {1, 2}};
}

} // namespace mlir::armedge::tosa_kernels
