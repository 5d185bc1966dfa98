#include "armedge/Support/HostTensor.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Alignment.h"

#include <cmath>

namespace mlir::armedge {

int64_t countElements(ArrayRef<int64_t> shape) {
  return llvm::product_of(shape);
}

Shape getContiguousStrides(ArrayRef<int64_t> shape) {
  Shape strides(shape.size(), 1);
  for (int64_t axis = int64_t(shape.size()) - 1; axis > 0; --axis)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

std::string formatShape(ArrayRef<int64_t> shape) {
  auto format = [](int64_t size) {
    return size < 0 ? "?" : std::to_string(size);
  };
  return "[" + llvm::join(llvm::map_range(shape, format), ", ") + "]";
}

int64_t getByteWidth(DType dtype) {
  return visitDType(dtype, [](auto zero) { return int64_t(sizeof(zero)); });
}

static constexpr StringRef kDTypeNames[] = {
    "bool", "int8", "uint8", "int16", "int32", "int64", "float32", "float64"};

StringRef getDTypeName(DType dtype) { return kDTypeNames[int(dtype)]; }

std::optional<DType> parseDTypeName(StringRef name) {
  const StringRef *found = llvm::find(kDTypeNames, name);
  if (found == std::end(kDTypeNames))
    return std::nullopt;
  return DType(found - kDTypeNames);
}

template <typename To, typename From>
static To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    // C++ leaves a conversion undefined once the value is out of range.
    return To(std::abs(value) < From(0x1p63) ? int64_t(value) : INT64_MIN);
  } else {
    return To(value);
  }
}

HostTensor HostTensor::allocate(DType dtype, ArrayRef<int64_t> shape) {
  // Aligned by hand: glibc cannot give an aligned request the block that an
  // equal one has freed, so its heap would grow to several times the need.
  static constexpr size_t kCacheLine = 64;
  std::shared_ptr<char[]> memory(
      new char[countElements(shape) * getByteWidth(dtype) + kCacheLine]);
  char *data = memory.get() +
               llvm::offsetToAlignedAddr(memory.get(), llvm::Align(kCacheLine));
  return borrow(dtype, shape, data, std::move(memory));
}

HostTensor HostTensor::filled(DType dtype, ArrayRef<int64_t> shape,
                              double value) {
  HostTensor tensor = allocate(dtype, shape);
  visitDType(dtype, [&]<typename T>(T) {
    llvm::fill(tensor.mutableValues<T>(), convert<T>(value));
  });
  return tensor;
}

HostTensor HostTensor::borrow(DType dtype, ArrayRef<int64_t> shape,
                              const void *data,
                              std::shared_ptr<const void> owner) {
  // An empty tensor is still a tensor, so it needs an address.
  static constexpr int64_t kNoElements = 0;
  HostTensor tensor;
  tensor.dtype = dtype;
  tensor.shape.assign(shape);
  tensor.data =
      static_cast<char *>(const_cast<void *>(data ? data : &kNoElements));
  tensor.owner = std::move(owner);
  if (!llvm::isAddrAligned(llvm::Align(getByteWidth(dtype)), tensor.data))
    return tensor.clone();
  return tensor;
}

HostTensor HostTensor::clone() const {
  HostTensor copy = allocate(dtype, shape);
  llvm::copy(bytes(), copy.data);
  return copy;
}

double HostTensor::getElement(int64_t index) const {
  return visitDType(dtype,
                    [&]<typename T>(T) { return double(values<T>()[index]); });
}

HostTensor HostTensor::reshaped(ArrayRef<int64_t> newShape) const {
  return borrow(dtype, newShape, data, owner);
}

HostTensor HostTensor::cast(DType newDType) const {
  if (newDType == dtype)
    return *this;
  HostTensor result = allocate(newDType, shape);
  visitDType(dtype, [&]<typename From>(From) {
    visitDType(newDType, [&]<typename To>(To) {
      llvm::transform(values<From>(), result.mutableValues<To>().begin(),
                      [](From value) { return convert<To>(value); });
    });
  });
  return result;
}

namespace {
struct StridedAxis {
  int64_t size;
  int64_t stride;
};
} // namespace

/// Drops the axes of size 1 and joins neighbours that run on in memory.
static SmallVector<StridedAxis> coalesce(ArrayRef<int64_t> shape,
                                         ArrayRef<int64_t> strides) {
  SmallVector<StridedAxis> axes;
  for (auto [size, stride] : llvm::zip_equal(shape, strides)) {
    if (size == 1)
      continue;
    if (!axes.empty() && axes.back().stride == size * stride)
      axes.back() = {axes.back().size * size, stride};
    else
      axes.push_back({size, stride});
  }
  return axes;
}

/// Returns the end of what it wrote.
template <typename T>
static T *gather(const T *source, ArrayRef<StridedAxis> axes, T *out) {
  auto [size, stride] = axes.front();
  if (axes.size() > 1) {
    for (int64_t i = 0; i < size; ++i)
      out = gather(source + i * stride, axes.drop_front(), out);
    return out;
  }
  if (stride == 1)
    return std::copy_n(source, size, out);
  if (stride == 0)
    return std::fill_n(out, size, T(*source));
  for (int64_t i = 0; i < size; ++i)
    out[i] = source[i * stride];
  return out + size;
}

HostTensor HostTensor::strided(ArrayRef<int64_t> newShape,
                               ArrayRef<int64_t> strides,
                               int64_t offset) const {
  if (countElements(newShape) == 0)
    return allocate(dtype, newShape);
  SmallVector<StridedAxis> axes = coalesce(newShape, strides);
  if (axes.empty() || (axes.size() == 1 && axes.front().stride == 1))
    return borrow(dtype, newShape, data + offset * getByteWidth(dtype), owner);
  HostTensor result = allocate(dtype, newShape);
  visitDType(dtype, [&]<typename T>(T) {
    gather(values<T>().data() + offset, axes, result.mutableValues<T>().data());
  });
  return result;
}

HostTensor HostTensor::permuted(ArrayRef<int64_t> order) const {
  Shape strides = getContiguousStrides(shape), newShape, newStrides;
  for (int64_t axis : order) {
    newShape.push_back(shape[axis]);
    newStrides.push_back(strides[axis]);
  }
  return strided(newShape, newStrides);
}

HostTensor HostTensor::broadcastTo(ArrayRef<int64_t> newShape) const {
  Shape strides(newShape.size() - shape.size(), 0);
  for (auto [size, stride] :
       llvm::zip_equal(shape, getContiguousStrides(shape)))
    strides.push_back(size == 1 ? 0 : stride);
  return strided(newShape, strides);
}

} // namespace mlir::armedge
