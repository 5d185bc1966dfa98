#include "armedge/Kernels/Pooling.h"
#include "WindowLayout.h"
#include "armedge/Kernels/Movement.h"
#include "llvm/Support/MathExtras.h"
#include <cmath>

namespace mlir::armedge {

static HostTensor poolPlanes(const HostTensor &input, const Windows &windows,
                             float padding,
                             function_ref<void(WindowSweep &, float *)> pool) {
  auto result = allocateWithSlack(
      getImageShape(input.getDim(0), input.getDim(1), windows.count));
  const float *in = input.values<float>().data();
  float *out = result.mutableValues<float>().data();
  WindowSweep sweep(windows, padding);
  for (int64_t plane = 0; plane < input.getDim(0) * input.getDim(1); ++plane) {
    sweep.load(in + plane * countElements(windows.imageSize));
    pool(sweep, out + plane * countElements(windows.count));
  }
  return result;
}

HostTensor poolMax(const HostTensor &input, const Windows &windows) {
  return poolPlanes(input, windows, -INFINITY,
                    [](WindowSweep &sweep, float *out) { sweep.max(out); });
}

static HostTensor countTaps(const Windows &windows, bool excludePadding) {
  HostTensor counts = HostTensor::scalar(1.0f);
  for (size_t axis = 0; axis < windows.count.size(); ++axis) {
    Shape shape(windows.count.size() - axis, 1);
    shape.front() = windows.count[axis];
    auto along = HostTensor::allocate(DType::F32, shape);
    int64_t margin = excludePadding ? 0 : windows.padBefore[axis];
    for (auto [index, count] : llvm::enumerate(along.mutableValues<float>())) {
      int64_t begin = index * windows.stride[axis] - windows.padBefore[axis];
      count = std::min(begin + windows.kernel[axis],
                       windows.imageSize[axis] + margin) -
              std::max(begin, -margin);
    }
    counts = applyArithmetic(Arithmetic::Multiply, counts, along);
  }
  return counts;
}

HostTensor poolAverage(const HostTensor &input, const Windows &windows,
                       bool excludePadding, std::optional<int64_t> divisor) {
  std::vector<float> ones(countElements(windows.kernel), 1);
  HostTensor sums =
      poolPlanes(input, windows, 0, [&](WindowSweep &sweep, float *out) {
        sweep.sum(ones.data(), 0, out);
      });
  return applyArithmetic(Arithmetic::Divide, sums,
                         divisor ? HostTensor::scalar(float(*divisor))
                                 : countTaps(windows, excludePadding));
}

HostTensor poolAdaptively(HostTensor tensor, ArrayRef<int64_t> size,
                          Reduction reduction) {
  if (countElements(size) == 1)
    return reduceAxes(tensor, reduction,
                      llvm::to_vector(llvm::seq<int64_t>(2, tensor.getRank())));
  for (auto [index, count] : llvm::enumerate(size)) {
    int64_t axis = index + 2, length = tensor.getDim(axis);
    if (length == count)
      continue;
    SmallVector<HostTensor> parts;
    for (int64_t i = 0; i < count; ++i) {
      int64_t begin = i * length / count;
      int64_t end = llvm::divideCeil((i + 1) * length, count);
      parts.push_back(reduceAxes(sliceAxis(tensor, axis, begin, end - begin),
                                 reduction, axis));
    }
    tensor = concatenate(parts, axis);
  }
  return tensor;
}

} // namespace mlir::armedge
