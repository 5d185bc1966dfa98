#include "armedge/Kernels/Interpolation.h"
#include "armedge/Kernels/Movement.h"
#include "armedge/Kernels/VectorLoops.h"
#include <cmath>

namespace mlir::armedge {

namespace {
/// How PyTorch maps the result's positions along one axis to the input's. It
/// does so in single precision, which decides the ties.
struct AxisMap {
  float getStep() const;
  float getCoordinate(int64_t index) const;
  int64_t limit(int64_t position) const {
    return std::clamp<int64_t>(position, 0, inputSize - 1);
  }

  int64_t inputSize;
  int64_t resultSize;
  /// 0 if the ratio of the sizes serves.
  double scale;
  bool alignCorners;
};
} // namespace

float AxisMap::getStep() const {
  if (alignCorners)
    return resultSize > 1 ? float(inputSize - 1) / (resultSize - 1) : 0;
  return scale > 0 ? float(1 / scale) : float(inputSize) / resultSize;
}

float AxisMap::getCoordinate(int64_t index) const {
  return alignCorners ? getStep() * index
                      : std::fma(getStep(), index + 0.5f, -0.5f);
}

/// PyTorch has a kernel of its own for small images, which picks other pixels.
static int64_t findNearest(const AxisMap &map, int64_t index, bool exact,
                           bool isSmallImage) {
  if (exact)
    return isSmallImage ? (index + 0.5f) * map.getStep()
                        : float(map.getCoordinate(index) + 0.5);
  if (isSmallImage && map.resultSize == map.inputSize)
    return index;
  if (isSmallImage && map.resultSize == 2 * map.inputSize)
    return index / 2;
  return index * map.getStep();
}

static AxisTaps getLinearTaps(const AxisMap &map) {
  AxisTaps taps;
  for (int64_t i = 0; i < map.resultSize; ++i) {
    float coordinate = map.inputSize == map.resultSize
                           ? i
                           : std::max(map.getCoordinate(i), 0.0f);
    int64_t first = map.limit(coordinate);
    float fraction = std::min(coordinate - first, 1.0f);
    llvm::append_values(taps.positions, first, map.limit(first + 1));
    llvm::append_values(taps.weights, 1 - fraction, fraction);
  }
  return taps;
}

float weighCubically(float distance, float slope) {
  if (distance <= 1)
    return ((slope + 2) * distance - (slope + 3)) * distance * distance + 1;
  return slope * (((distance - 5) * distance + 8) * distance - 4);
}

static AxisTaps getCubicTaps(const AxisMap &map) {
  AxisTaps taps;
  for (int64_t i = 0; i < map.resultSize; ++i) {
    float coordinate = map.getCoordinate(i);
    int64_t base = std::min<int64_t>(std::floor(coordinate), map.inputSize - 1);
    float fraction = std::min(coordinate - base, 1.0f);
    for (int64_t offset = -1; offset <= 2; ++offset) {
      taps.positions.push_back(map.limit(base + offset));
      taps.weights.push_back(
          weighCubically(std::abs(fraction - offset), -0.75f));
    }
  }
  return taps;
}

AxisTaps Interpolation::getTaps(int64_t axis) const {
  AxisMap map{inputSize[axis], resultSize[axis],
              scales.empty() ? 0 : scales[axis], alignCorners};
  if (mode == Mode::Linear)
    return getLinearTaps(map);
  if (mode == Mode::Cubic)
    return getCubicTaps(map);
  bool isSmallImage =
      resultSize.size() == 2 && resultSize[0] + resultSize[1] <= 128;
  AxisTaps taps{{}, std::vector<float>(map.resultSize, 1)};
  for (int64_t i = 0; i < map.resultSize; ++i)
    taps.positions.push_back(map.limit(
        findNearest(map, i, mode == Mode::NearestExact, isSmallImage)));
  return taps;
}

static HostTensor resampleAxis(const HostTensor &input, int64_t axis,
                               int64_t size, AxisTaps taps) {
  const VectorLoops &loops = VectorLoops::get();
  AxisView view(input.getShape(), axis);
  for (int64_t &position : taps.positions)
    position *= view.inner;
  Shape shape(input.getShape());
  shape[axis] = size;
  auto result = HostTensor::allocate(DType::F32, shape);
  const float *in = input.values<float>().data();
  float *out = result.mutableValues<float>().data();
  int64_t width = taps.weights.size() / size;
  for (int64_t outer = 0; outer < view.outer; ++outer) {
    for (int64_t i = 0; i < size; ++i, out += view.inner)
      loops.sumTaps(in, ArrayRef(taps.positions).slice(i * width, width),
                    &taps.weights[i * width], 0,
                    MutableArrayRef(out, view.inner));
    in += view.size * view.inner;
  }
  return result;
}

HostTensor Interpolation::apply(const HostTensor &input) const {
  HostTensor tensor = input;
  // The slow last axis comes first, while an enlarged image is still small.
  for (int64_t axis = resultSize.size() - 1; axis >= 0; --axis) {
    AxisTaps taps = getTaps(axis);
    tensor = taps.positions.size() == resultSize[axis]
                 ? takeSlices(tensor, axis + 2, taps.positions)
                 : resampleAxis(tensor, axis + 2, resultSize[axis], taps);
  }
  return tensor;
}

} // namespace mlir::armedge
