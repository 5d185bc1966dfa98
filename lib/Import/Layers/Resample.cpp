#include "Layers/Resample.h"
#include "Core/Recipes.h"

namespace mlir::armedge {

/// Adds `sign` times the taps of result `index` to `row`, by input position.
template <typename Row>
static void addTaps(const AxisTaps &taps, int64_t size, int64_t index,
                    float sign, Row &&row) {
  int64_t width = taps.weights.size() / size;
  for (int64_t tap : llvm::seq(index * width, (index + 1) * width))
    row[taps.positions[tap]] += sign * taps.weights[tap];
}

static bool areAlike(const AxisTaps &lhs, const AxisTaps &rhs, int64_t size) {
  // PyTorch maps coordinates in single precision.
  float tolerance = 1e-5f + 4e-7f * *llvm::max_element(lhs.positions);
  return llvm::all_of(llvm::seq(size), [&](int64_t index) {
    llvm::SmallDenseMap<int64_t, float, 16> gaps;
    addTaps(lhs, size, index, 1, gaps);
    addTaps(rhs, size, index, -1, gaps);
    return llvm::all_of(llvm::make_second_range(gaps),
                        [&](float gap) { return std::abs(gap) <= tolerance; });
  });
}

/// Null if no `armedge.resize` has these taps.
static Value tryResize(NodeBuilder &node, Value input,
                       ArrayRef<ResampledAxis> axes) {
  using Mode = Interpolation::Mode;
  ArrayRef<int64_t> shape = getShape(input);
  if (shape.size() < 3 || shape.size() > 5)
    return {};
  // The channels come last if axis 1 is resized.
  int64_t first = axes.front().axis == 1 ? 1 : 2, count = shape.size() - 2;
  if (axes.front().axis < first || axes.back().axis >= first + count)
    return {};
  ArrayRef<int64_t> image = shape.slice(first, count);
  Shape sizes(image);
  SmallVector<double> scales(count, 1);
  for (const ResampledAxis &axis : axes) {
    sizes[axis.axis - first] = axis.size;
    scales[axis.axis - first] = axis.scale;
  }
  for (auto [mode, opMode] : {std::pair(Mode::Nearest, ResizeMode::nearest),
                              {Mode::NearestExact, ResizeMode::nearest_exact},
                              {Mode::Linear, ResizeMode::linear},
                              {Mode::Cubic, ResizeMode::cubic}}) {
    for (auto [given, alignsCorners] : {std::pair(ArrayRef<double>(), false),
                                        {ArrayRef<double>(), true},
                                        {scales, false}}) {
      Interpolation candidate{mode, image, sizes, given, alignsCorners};
      if ((alignsCorners && mode < Mode::Linear) ||
          !llvm::all_of(axes, [&](const ResampledAxis &axis) {
            return areAlike(axis.taps, candidate.getTaps(axis.axis - first),
                            axis.size);
          }))
        continue;
      int64_t channels = first == 1 ? shape.size() - 1 : 1;
      Type real = node.builder.getF32Type();
      Value resized = node.create<ResizeOp>(
          real, opMode, moveAxis(node, node.cast(input, real), channels, 1),
          sizes, given, alignsCorners);
      return node.cast(moveAxis(node, resized, 1, channels),
                       getElementTypeOrSelf(input));
    }
  }
  return {};
}

static Value resampleOneAxis(NodeBuilder &node, Value input,
                             const ResampledAxis &axis) {
  const AxisTaps &taps = axis.taps;
  if (taps.positions.size() == axis.size) {
    auto positions = HostTensor::copyOf<int64_t>(axis.size, taps.positions);
    return take(node, input, makeTable(node, positions, "indices"), axis.axis);
  }
  int64_t length = node.getStaticSize(input, axis.axis);
  if (!requireTableSize(node, {axis.size, length}))
    return input;
  auto matrix = HostTensor::filled(DType::F32, {axis.size, length}, 0);
  for (int64_t index : llvm::seq(axis.size))
    addTaps(taps, axis.size, index, 1,
            matrix.mutableValues<float>().slice(index * length, length));
  int64_t last = getRank(input) - 1;
  return moveAxis(node,
                  node.linear(moveAxis(node, input, axis.axis, last),
                              makeTable(node, matrix)),
                  last, axis.axis);
}

Value resample(NodeBuilder &node, Value input, ArrayRef<ResampledAxis> axes) {
  if (axes.empty())
    return input;
  if (Value resized = tryResize(node, input, axes))
    return resized;
  for (const ResampledAxis &axis : llvm::reverse(axes))
    input = resampleOneAxis(node, input, axis);
  return input;
}

} // namespace mlir::armedge
