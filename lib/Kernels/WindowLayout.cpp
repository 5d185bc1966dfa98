#include "WindowLayout.h"
#include "WindowLoops.h"
#include "llvm/Support/MathExtras.h"
#include <map>

namespace mlir::armedge {

using Triple = std::array<int64_t, 3>;

static Triple extend(ArrayRef<int64_t> values, int64_t leading) {
  Triple triple{leading, leading, leading};
  llvm::copy(values, triple.end() - values.size());
  return triple;
}

static Triple unflatten(int64_t index, const Triple &sizes) {
  return {index / sizes[2] / sizes[1], index / sizes[2] % sizes[1],
          index % sizes[2]};
}

static int64_t flatten(const Triple &index, const Triple &sizes) {
  return (index[0] * sizes[1] + index[1]) * sizes[2] + index[2];
}

WindowLayout::WindowLayout(const Windows &windows)
    : count(extend(windows.count, 1)), rowStride(windows.stride.back()) {
  Triple image = extend(windows.imageSize, 1),
         pad = extend(windows.padBefore, 0);
  Triple kernel = extend(windows.kernel, 1), stride = extend(windows.stride, 1);
  Triple dilation = extend(windows.dilation, 1);
  for (int axis = 0; axis < kRank; ++axis)
    extent[axis] =
        count[axis] + (kernel[axis] - 1) * dilation[axis] / stride[axis];

  // Only the phases that some tap reads get a place.
  std::map<Triple, int64_t> phaseOffsets;
  for (int64_t tap = 0; tap < countElements(kernel); ++tap) {
    Triple phase, shift, position = unflatten(tap, kernel);
    for (int axis = 0; axis < kRank; ++axis) {
      phase[axis] = position[axis] * dilation[axis] % stride[axis];
      shift[axis] = position[axis] * dilation[axis] / stride[axis];
    }
    auto [entry, isNew] = phaseOffsets.try_emplace(phase, size);
    if (isNew)
      size += countElements(extent);
    taps.push_back(entry->second + flatten(shift, extent));
  }

  for (const auto &[phase, offset] : phaseOffsets) {
    Triple begin, end;
    for (int axis = 0; axis < kRank; ++axis) {
      auto reach = [&](int64_t position) {
        int64_t steps = llvm::divideCeilSigned(
            position + pad[axis] - phase[axis], stride[axis]);
        return std::clamp<int64_t>(steps, 0, extent[axis]);
      };
      begin[axis] = reach(0);
      end[axis] = reach(image[axis]);
    }
    for (Triple at = begin; at[0] < end[0] && at[2] < end[2]; ++at[0]) {
      for (at[1] = begin[1]; at[1] < end[1]; ++at[1]) {
        Triple source;
        for (int axis = 0; axis < kRank; ++axis)
          source[axis] = at[axis] * stride[axis] + phase[axis] - pad[axis];
        imageRows.push_back({offset + flatten(at, extent),
                             flatten(source, image), end[2] - begin[2]});
      }
    }
  }
}

std::vector<WindowLayout::Run> WindowLayout::getStarts() const {
  std::vector<Run> runs;
  for (int64_t window = 0; window < countElements(count); window += count[2]) {
    Run run{flatten(unflatten(window, count), extent), window, count[2]};
    if (!runs.empty() &&
        runs.back().arranged + runs.back().length == run.arranged)
      runs.back().length += run.length;
    else
      runs.push_back(run);
  }
  return runs;
}

void WindowLayout::arrange(const float *image, float *arranged) const {
  WindowLoops::get().arrange(image, imageRows, rowStride, arranged);
}

void WindowLayout::addBack(const float *arranged, float *image) const {
  for (const Run &row : imageRows)
    for (int64_t i = 0; i < row.length; ++i)
      image[row.plain + i * rowStride] += arranged[row.arranged + i];
}

HostTensor allocateWithSlack(ArrayRef<int64_t> shape) {
  return HostTensor::allocate(DType::F32,
                              countElements(shape) + WindowLoops::get().lanes)
      .reshaped(shape);
}

WindowSweep::WindowSweep(const Windows &windows, float padding)
    : layout(windows), starts(WindowLoops::get().cut(layout.getStarts())),
      arranged(layout.getSize() + WindowLoops::get().lanes, padding) {}

void WindowSweep::sum(const float *weights, float bias, float *out) {
  WindowLoops::get().sum({arranged.data(), layout.getTaps(), starts}, weights,
                         bias, out);
}

void WindowSweep::max(float *out) {
  WindowLoops::get().max({arranged.data(), layout.getTaps(), starts}, out);
}

} // namespace mlir::armedge
