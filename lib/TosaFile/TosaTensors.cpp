#include "armedge/TosaFile/TosaTensors.h"

#include "Schema.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"

#include <cstring>

namespace mlir::armedge {

std::optional<DType> getTosaDType(Type type) {
  if (isa<tosa::shapeType>(type))
    return DType::I64;
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || !tensor.hasStaticShape())
    return std::nullopt;
  return tosa_file::toHostType(tensor.getElementType());
}

/// Sign-extends elements of `bits` bits that take whole bytes each.
static HostTensor widen(ArrayRef<char> bytes, unsigned bits, DType dtype,
                        ArrayRef<int64_t> shape) {
  size_t width = llvm::divideCeil(bits, 8);
  HostTensor tensor = HostTensor::allocate(dtype, shape);
  visitDType(dtype, [&]<typename T>(T) {
    for (auto [index, element] : llvm::enumerate(tensor.mutableValues<T>())) {
      uint64_t word = 0;
      std::memcpy(&word, bytes.data() + index * width, width);
      element = T(llvm::SignExtend64(word, bits));
    }
  });
  return tensor;
}

static HostTensor decodeBytes(ArrayRef<char> bytes, unsigned bits, DType dtype,
                              ArrayRef<int64_t> shape) {
  if (bytes.size() != countElements(shape) * llvm::divideCeil(bits, 8))
    return {};
  if (bits % 8 != 0 || bits == 48)
    return widen(bytes, bits, dtype, shape);
  return HostTensor::borrow(dtype, shape, bytes.data());
}

HostTensor decodeTosaConstant(ElementsAttr values) {
  Type element = values.getElementType();
  std::optional<DType> dtype =
      element.isIndex() ? DType::I64 : tosa_file::toHostType(element);
  if (!dtype)
    return {};
  unsigned bits = element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
  ArrayRef<int64_t> shape = values.getShapedType().getShape();

  if (auto resource = dyn_cast<DenseResourceElementsAttr>(values))
    return decodeBytes(resource.getData(), bits, *dtype, shape);
  auto dense = dyn_cast<DenseElementsAttr>(values);
  if (!dense)
    return {};
  if (dtype == DType::Bool)
    return HostTensor::copyOf<bool>(shape,
                                    llvm::to_vector(dense.getValues<bool>()));
  if (dense.isSplat())
    return decodeBytes(dense.getRawData(), bits, *dtype, {}).broadcastTo(shape);
  return decodeBytes(dense.getRawData(), bits, *dtype, shape);
}

} // namespace mlir::armedge
