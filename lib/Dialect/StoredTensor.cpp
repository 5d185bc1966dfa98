#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Dialect/Ops.h"
#include "mlir/IR/DialectResourceBlobManager.h"

namespace mlir::armedge {

static constexpr int64_t kMaxInlineElements = 16;

ElementsAttr storeTensor(const HostTensor &tensor, StringRef name,
                         MLIRContext *context) {
  auto type = RankedTensorType::get(tensor.getShape(),
                                    getElementType(tensor.getDType(), context));
  if (tensor.getNumElements() <= kMaxInlineElements) {
    if (tensor.getDType() == DType::Bool)
      return DenseElementsAttr::get(type, tensor.values<bool>());
    return DenseElementsAttr::getFromRawBuffer(type, tensor.bytes());
  }
  // The deleter's copy of the tensor keeps the data alive.
  AsmResourceBlob blob(
      tensor.bytes(), getByteWidth(tensor.getDType()),
      [tensor](void *, size_t, size_t) {}, /*dataIsMutable=*/false);
  // The parser reads a bare identifier in every position where a name stands.
  std::string key = name.empty() || llvm::isDigit(name.front()) ? "_" : "";
  for (char letter : name)
    key += llvm::isAlnum(letter) || letter == '.' ? letter : '_';
  return DenseResourceElementsAttr::get(type, key, std::move(blob));
}

static HostTensor viewBytes(DType dtype, ArrayRef<int64_t> shape,
                            ArrayRef<char> bytes) {
  if (bytes.size() != countElements(shape) * getByteWidth(dtype))
    return {};
  return HostTensor::borrow(dtype, shape, bytes.data());
}

HostTensor loadTensor(ElementsAttr attribute) {
  ArrayRef<int64_t> shape = attribute.getShapedType().getShape();
  DType dtype = getStorageDType(attribute.getElementType());
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(attribute))
    return viewBytes(dtype, shape, resource.getData());
  auto dense = dyn_cast<DenseElementsAttr>(attribute);
  if (!dense)
    return {};
  if (dtype == DType::Bool) {
    HostTensor unpacked = HostTensor::allocate(dtype, shape);
    llvm::copy(dense.getValues<bool>(), unpacked.mutableValues<bool>().begin());
    return unpacked;
  }
  if (!dense.isSplat())
    return viewBytes(dtype, shape, dense.getRawData());
  HostTensor element = viewBytes(dtype, {}, dense.getRawData());
  return element ? element.broadcastTo(shape) : element;
}

HostTensor getStoredTensor(Value value) {
  if (auto parameter = value.getDefiningOp<ParameterOp>())
    return loadTensor(parameter.getValue());
  auto literal = value.getDefiningOp<LiteralOp>();
  if (!literal)
    return {};
  if (auto real = dyn_cast<FloatAttr>(literal.getValue()))
    return HostTensor::scalar(real.getValueAsDouble());
  auto integer = dyn_cast<IntegerAttr>(literal.getValue());
  if (!integer)
    return {};
  return HostTensor::scalar(integer.getValue().getSExtValue())
      .cast(getStorageDType(literal.getType()));
}

HostTensor getStoredValues(Value value) {
  HostTensor tensor = getStoredTensor(value);
  if (tensor && isQuantizedTensor(value.getType()))
    return dequantizeTensor(tensor, value.getType());
  return tensor;
}

bool isStored(Value value) {
  auto parameter = value.getDefiningOp<ParameterOp>();
  if (!parameter)
    return bool(getStoredTensor(value));
  auto resource = dyn_cast<DenseResourceElementsAttr>(parameter.getValue());
  return !resource || resource.getRawHandle().getBlob();
}

bool isStoredOp(Operation *op) {
  return op->getNumResults() == 1 && isStored(op->getResult(0));
}

StringRef getSourceName(Value value) {
  auto parameter = value.getDefiningOp<ParameterOp>();
  return parameter ? parameter.getName().rsplit(kFoldedSuffix).first : "";
}

bool isLiteral(Value value) { return value.getDefiningOp<LiteralOp>(); }

std::optional<double> getStoredScalar(Value value) {
  if (!isStored(value) || countElements(getShape(value)) != 1)
    return std::nullopt;
  return getStoredValues(value).getElement(0);
}

} // namespace mlir::armedge
