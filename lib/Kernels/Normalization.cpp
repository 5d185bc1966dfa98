#include "armedge/Kernels/Normalization.h"
#include "armedge/Kernels/Movement.h"
#include "armedge/Kernels/VectorLoops.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include <cmath>

namespace mlir::armedge {

/// Calls `compute(in, out)` for each row, which is the elements along `axes`.
static HostTensor
mapRows(const HostTensor &input, ArrayRef<int64_t> axes,
        function_ref<void(ArrayRef<float>, MutableArrayRef<float>)> compute) {
  Shape order;
  for (int64_t axis = 0; axis < input.getRank(); ++axis)
    if (!llvm::is_contained(axes, axis))
      order.push_back(axis);
  llvm::append_range(order, axes);
  HostTensor rows = permuteAxes(input, order);
  size_t length = countElements(rows.getShape().take_back(axes.size()));
  auto result = HostTensor::allocate(DType::F32, rows.getShape());
  ArrayRef<float> in = rows.values<float>();
  MutableArrayRef<float> out = result.mutableValues<float>();
  for (size_t at = 0; at < in.size(); at += length)
    compute(in.slice(at, length), out.slice(at, length));
  return permuteAxes(result, invertPermutationVector(order));
}

HostTensor applySoftmax(const HostTensor &input, int64_t axis, bool log) {
  const VectorLoops &loops = VectorLoops::get();
  auto compute = [&](ArrayRef<float> in, MutableArrayRef<float> out) {
    float largest = loops.findMax(in);
    loops.rescale(in, largest, 1, 0, out.data());
    loops.activate(Activation::Exp, out, out.data());
    double total = loops.sum(out);
    if (log)
      loops.rescale(in, largest, 1, -std::log(total), out.data());
    else
      loops.rescale(out, 0, 1 / total, 0, out.data());
  };
  return mapRows(input, axis, compute);
}

HostTensor standardize(const HostTensor &input, ArrayRef<int64_t> axes,
                       double eps, bool centered) {
  const VectorLoops &loops = VectorLoops::get();
  auto compute = [&](ArrayRef<float> in, MutableArrayRef<float> out) {
    float mean = 0;
    if (centered) {
      // A flat row would magnify the first sum's error by 1 / sqrt(eps).
      mean = loops.sum(in) / in.size();
      loops.rescale(in, mean, 1, 0, out.data());
      mean += loops.sum(out) / in.size();
    }
    double variance = loops.sumSquares(in, mean) / in.size();
    loops.rescale(in, mean, 1 / std::sqrt(variance + eps), 0, out.data());
  };
  return mapRows(input, axes, compute);
}

HostTensor scaleChannels(const HostTensor &input, ArrayRef<float> scales,
                         ArrayRef<float> shifts) {
  const VectorLoops &loops = VectorLoops::get();
  AxisView view(input.getShape(), 1);
  auto result = HostTensor::allocate(DType::F32, input.getShape());
  ArrayRef<float> in = input.values<float>();
  float *out = result.mutableValues<float>().data();
  for (int64_t plane = 0; plane < view.outer * view.size; ++plane) {
    int64_t channel = plane % view.size, at = plane * view.inner;
    loops.rescale(in.slice(at, view.inner), 0, scales[channel], shifts[channel],
                  out + at);
  }
  return result;
}

} // namespace mlir::armedge
