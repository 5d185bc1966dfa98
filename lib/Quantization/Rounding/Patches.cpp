#include "Rounding/Patches.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/Parallel.h"

namespace mlir::armedge {

/// Of a layer's positions in one sample, at most about this many are looked at.
static constexpr int64_t kMaxPatches = 512;

/// Scattered, so as to fall on all rows and columns of an image.
static SmallVector<int64_t> choosePositions(int64_t total) {
  if (total <= kMaxPatches)
    return llvm::to_vector(llvm::seq(total));
  static constexpr double kGoldenRatio = 0.6180339887498949;
  SmallVector<int64_t> positions;
  for (int64_t index = 0; index < kMaxPatches; ++index)
    positions.push_back(std::fmod(index * kGoldenRatio, 1) * total);
  llvm::sort(positions);
  return positions;
}

/// Where the window of the result's `position` has `tap`, as an offset within a
/// channel of the input, or -1 in the padding.
static int64_t findTap(ConvOp conv, ArrayRef<int64_t> position,
                       ArrayRef<int64_t> tap) {
  int64_t offset = 0;
  for (auto [axis, size] :
       llvm::enumerate(getShape(conv.getInput()).drop_front(2))) {
    int64_t at = position[axis] * conv.getStride()[axis] +
                 tap[axis] * conv.getDilation()[axis] -
                 conv.getPadBefore()[axis];
    if (at < 0 || at >= size)
      return -1;
    offset = offset * size + at;
  }
  return offset;
}

HostTensor gatherPatches(Operation *layer, const HostTensor &input) {
  ArrayRef<float> values = input.values<float>();
  auto conv = dyn_cast<ConvOp>(layer);
  if (!conv) {
    int64_t depth = input.getShape().back();
    SmallVector<int64_t> rows = choosePositions(values.size() / depth);
    auto patches =
        HostTensor::allocate(DType::F32, {int64_t(rows.size()), depth});
    float *to = patches.mutableValues<float>().data();
    for (int64_t row : rows)
      to = llvm::copy(values.slice(row * depth, depth), to);
    return patches.permuted({1, 0});
  }

  ArrayRef<int64_t> kernel = getShape(conv.getWeight()).drop_front(2);
  ArrayRef<int64_t> result = getShape(conv).drop_front(2);
  int64_t taps = countElements(kernel), pixels = countElements(result);
  int64_t channels = input.getDim(1);
  int64_t area = countElements(input.getShape().drop_front(2));
  SmallVector<int64_t> rows = choosePositions(input.getDim(0) * pixels);
  // Where each tap of each patch lies in the first channel, or -1.
  std::vector<int64_t> offsets(taps * rows.size());
  SmallVector<SmallVector<int64_t>> places;
  for (int64_t tap = 0; tap < taps; ++tap)
    places.push_back(delinearize(tap, getContiguousStrides(kernel)));
  for (auto [index, row] : llvm::enumerate(rows)) {
    auto position = delinearize(row % pixels, getContiguousStrides(result));
    for (auto [tap, place] : llvm::enumerate(places)) {
      int64_t offset = findTap(conv, position, place);
      offsets[tap * rows.size() + index] =
          offset < 0 ? -1 : row / pixels * channels * area + offset;
    }
  }
  auto patches =
      HostTensor::allocate(DType::F32, {channels * taps, int64_t(rows.size())});
  float *to = patches.mutableValues<float>().data();
  llvm::parallelFor(0, channels, [&](size_t channel) {
    const float *from = values.data() + channel * area;
    float *next = to + channel * offsets.size();
    for (int64_t offset : offsets)
      *next++ = offset < 0 ? 0 : from[offset];
  });
  return patches;
}

} // namespace mlir::armedge
