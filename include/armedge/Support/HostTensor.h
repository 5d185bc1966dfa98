// A tensor in the host's memory: the currency of files, kernels and evaluators.

#ifndef ARMEDGE_SUPPORT_HOSTTENSOR_H
#define ARMEDGE_SUPPORT_HOSTTENSOR_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <memory>
#include <optional>

namespace mlir::armedge {

using Shape = SmallVector<int64_t, 6>;

/// The product of the dimensions.
int64_t countElements(ArrayRef<int64_t> shape);

/// The strides, in elements, of a row-major tensor.
Shape getContiguousStrides(ArrayRef<int64_t> shape);

/// "[1, 3, 8]", with "?" for a dimension that is not known.
std::string formatShape(ArrayRef<int64_t> shape);

/// A bool takes one byte, which holds 0 or 1.
enum class DType { Bool, I8, U8, I16, I32, I64, F32, F64 };

/// Calls `visitor(T{})` with the C++ type that holds `dtype`.
template <typename Visitor>
decltype(auto) visitDType(DType dtype, Visitor &&visitor) {
  switch (dtype) {
  case DType::Bool:
    return visitor(bool{});
  case DType::I8:
    return visitor(int8_t{});
  case DType::U8:
    return visitor(uint8_t{});
  case DType::I16:
    return visitor(int16_t{});
  case DType::I32:
    return visitor(int32_t{});
  case DType::I64:
    return visitor(int64_t{});
  case DType::F32:
    return visitor(float{});
  case DType::F64:
    break;
  }
  return visitor(double{});
}

template <typename T>
constexpr DType getDTypeOf() {
  if constexpr (std::is_same_v<T, bool>)
    return DType::Bool;
  else if constexpr (std::is_floating_point_v<T>)
    return sizeof(T) == 4 ? DType::F32 : DType::F64;
  else if constexpr (sizeof(T) == 1)
    return std::is_signed_v<T> ? DType::I8 : DType::U8;
  else if constexpr (sizeof(T) == 2)
    return DType::I16;
  else
    return sizeof(T) == 4 ? DType::I32 : DType::I64;
}

int64_t getByteWidth(DType dtype);
inline bool isFloat(DType dtype) {
  return dtype == DType::F32 || dtype == DType::F64;
}

/// NumPy's name, such as "int8" or "float32".
StringRef getDTypeName(DType dtype);
std::optional<DType> parseDTypeName(StringRef name);

/// Dense and row-major. Copies share their elements, so only the code that
/// allocated a tensor may write to it.
class HostTensor {
public:
  /// No tensor, as for an optional operand that is absent.
  HostTensor() = default;

  /// The elements are left uninitialized.
  static HostTensor allocate(DType dtype, ArrayRef<int64_t> shape);
  static HostTensor filled(DType dtype, ArrayRef<int64_t> shape, double value);

  /// Refers to `data`, and keeps `owner` alive. Without an owner, `data` must
  /// outlive the tensor and its copies. Data that is not aligned is copied.
  static HostTensor borrow(DType dtype, ArrayRef<int64_t> shape,
                           const void *data,
                           std::shared_ptr<const void> owner = nullptr);

  template <typename T>
  static HostTensor copyOf(ArrayRef<int64_t> shape, ArrayRef<T> elements) {
    HostTensor tensor = allocate(getDTypeOf<T>(), shape);
    llvm::copy(elements, tensor.mutableValues<T>().begin());
    return tensor;
  }

  template <typename T>
  static HostTensor scalar(T value) {
    return copyOf<T>({}, ArrayRef<T>(value));
  }

  explicit operator bool() const { return data != nullptr; }

  DType getDType() const { return dtype; }
  ArrayRef<int64_t> getShape() const { return shape; }
  int64_t getRank() const { return shape.size(); }
  int64_t getDim(int64_t axis) const { return shape[axis]; }
  int64_t getNumElements() const { return countElements(shape); }

  /// `T` must be the type that holds the tensor's dtype.
  template <typename T>
  ArrayRef<T> values() const {
    return ArrayRef<T>(reinterpret_cast<const T *>(data), getNumElements());
  }
  template <typename T>
  MutableArrayRef<T> mutableValues() {
    return MutableArrayRef<T>(reinterpret_cast<T *>(data), getNumElements());
  }
  ArrayRef<char> bytes() const { return ArrayRef(data, getByteSize()); }
  MutableArrayRef<char> mutableBytes() {
    return MutableArrayRef(data, getByteSize());
  }

  /// One element of any dtype, by its row-major index. Slow.
  double getElement(int64_t index) const;

  /// A tensor with elements of its own.
  HostTensor clone() const;

  /// The same elements in another shape, without a copy.
  HostTensor reshaped(ArrayRef<int64_t> newShape) const;

  /// Converts as PyTorch does: floats truncate, integers wrap, and whatever is
  /// not zero is true. Makes no copy if the dtype is already right.
  HostTensor cast(DType newDType) const;

  /// Gathers the element at `offset + dot(index, strides)` for each index of
  /// `newShape`. Strides may be zero or negative, and must stay in bounds.
  HostTensor strided(ArrayRef<int64_t> newShape, ArrayRef<int64_t> strides,
                     int64_t offset = 0) const;

  /// Dimension `i` of the result is dimension `order[i]` of this tensor.
  HostTensor permuted(ArrayRef<int64_t> order) const;

  /// Repeats along new leading dimensions and those of size 1.
  HostTensor broadcastTo(ArrayRef<int64_t> newShape) const;

private:
  size_t getByteSize() const { return getNumElements() * getByteWidth(dtype); }

  DType dtype = DType::F32;
  Shape shape;
  char *data = nullptr;
  std::shared_ptr<const void> owner;
};

} // namespace mlir::armedge

#endif // ARMEDGE_SUPPORT_HOSTTENSOR_H
