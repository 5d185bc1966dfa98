#include "armedge/Kernels/Movement.h"
#include "armedge/Kernels/VectorLoops.h"
#include <cstring>

namespace mlir::armedge {

/// Calls `visit(offset)` with `dot(index, strides)` for each index of `shape`.
static void forEachOffset(ArrayRef<int64_t> shape, ArrayRef<int64_t> strides,
                          function_ref<void(int64_t)> visit,
                          int64_t offset = 0) {
  if (shape.empty())
    return visit(offset);
  for (int64_t i = 0; i < shape.front(); ++i)
    forEachOffset(shape.drop_front(), strides.drop_front(), visit,
                  offset + i * strides.front());
}

HostTensor permuteAxes(const HostTensor &input, ArrayRef<int64_t> order) {
  Shape inputStrides = getContiguousStrides(input.getShape());
  Shape shape, sizes, strides;
  for (int64_t axis : order) {
    int64_t size = input.getDim(axis);
    shape.push_back(size);
    if (size == 1)
      continue;
    if (!sizes.empty() && strides.back() == size * inputStrides[axis]) {
      size *= sizes.pop_back_val();
      strides.pop_back();
    }
    sizes.push_back(size);
    strides.push_back(inputStrides[axis]);
  }
  if (input.getDType() != DType::F32 || input.getNumElements() <= 1 ||
      strides.back() == 1)
    return input.permuted(order);

  // The innermost axes of the input and of the result span a matrix.
  size_t along = llvm::find(strides, 1) - strides.begin();
  Shape resultStrides = getContiguousStrides(sizes);
  int64_t columns = std::exchange(sizes[along], 1);
  int64_t rows = std::exchange(sizes.back(), 1);
  SmallVector<int64_t> targets;
  forEachOffset(sizes, resultStrides,
                [&](int64_t offset) { targets.push_back(offset); });
  auto result = HostTensor::allocate(DType::F32, shape);
  const float *from = input.values<float>().data();
  float *to = result.mutableValues<float>().data();
  const int64_t *target = targets.begin();
  forEachOffset(sizes, strides, [&](int64_t offset) {
    VectorLoops::get().transpose(from + offset, strides.back(), to + *target++,
                                 resultStrides[along], rows, columns);
  });
  return result;
}

static Shape withSize(ArrayRef<int64_t> shape, int64_t axis, int64_t size) {
  Shape changed(shape);
  changed[axis] = size;
  return changed;
}

HostTensor sliceAxis(const HostTensor &input, int64_t axis, int64_t first,
                     int64_t count, int64_t step) {
  Shape strides = getContiguousStrides(input.getShape());
  int64_t offset = first * strides[axis];
  strides[axis] *= step;
  return input.strided(withSize(input.getShape(), axis, count), strides,
                       offset);
}

HostTensor concatenate(ArrayRef<HostTensor> parts, int64_t axis) {
  if (parts.size() == 1)
    return parts.front();
  int64_t size = 0;
  for (const HostTensor &part : parts)
    size += part.getDim(axis);
  auto result = HostTensor::allocate(
      parts.front().getDType(), withSize(parts.front().getShape(), axis, size));
  AxisView view(result.getShape(), axis);
  int64_t sliceBytes = view.inner * getByteWidth(result.getDType());
  char *out = result.mutableBytes().data();
  for (const HostTensor &part : parts) {
    const char *from = part.bytes().data();
    int64_t bytes = part.getDim(axis) * sliceBytes;
    for (int64_t outer = 0; outer < view.outer; ++outer)
      std::memcpy(out + outer * size * sliceBytes, from + outer * bytes, bytes);
    out += bytes;
  }
  return result;
}

HostTensor takeSlices(const HostTensor &input, int64_t axis,
                      ArrayRef<int64_t> positions) {
  AxisView view(input.getShape(), axis);
  auto result = HostTensor::allocate(
      input.getDType(), withSize(input.getShape(), axis, positions.size()));
  visitDType(input.getDType(), [&]<typename T>(T) {
    const T *from = input.values<T>().data();
    T *out = result.mutableValues<T>().data();
    for (int64_t outer = 0; outer < view.outer; ++outer) {
      for (int64_t position : positions) {
        if (view.inner == 1)
          *out++ = from[position];
        else
          out = std::copy_n(from + position * view.inner, view.inner, out);
      }
      from += view.size * view.inner;
    }
  });
  return result;
}

HostTensor putSlices(const HostTensor &input, int64_t axis,
                     ArrayRef<int64_t> positions, const HostTensor &values) {
  AxisView view(input.getShape(), axis);
  int64_t bytes = view.inner * getByteWidth(input.getDType());
  auto result = HostTensor::allocate(input.getDType(), input.getShape());
  char *out = result.mutableBytes().data();
  llvm::copy(input.bytes(), out);
  const char *from = values.bytes().data();
  for (int64_t outer = 0; outer < view.outer; ++outer) {
    for (int64_t position : positions) {
      std::memcpy(out + (outer * view.size + position) * bytes, from, bytes);
      from += bytes;
    }
  }
  return result;
}

HostTensor gatherElements(const HostTensor &input, int64_t axis,
                          const HostTensor &positions) {
  Shape strides = getContiguousStrides(input.getShape());
  int64_t axisStride = std::exchange(strides[axis], 0);
  auto result = HostTensor::allocate(input.getDType(), positions.getShape());
  const int64_t *position = positions.values<int64_t>().data();
  visitDType(input.getDType(), [&]<typename T>(T) {
    const T *from = input.values<T>().data();
    T *out = result.mutableValues<T>().data();
    forEachOffset(positions.getShape(), strides, [&](int64_t offset) {
      *out++ = from[offset + *position++ * axisStride];
    });
  });
  return result;
}

} // namespace mlir::armedge
