#include "Onnx/Tensors.h"
#include "Core/StoredData.h"
#include "armedge/Data/Npy.h"
#include "armedge/Support/Limits.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

namespace mlir::armedge::from_onnx {

std::string toText(StringRef name) {
  return llvm::json::isUTF8(name) ? name.str() : llvm::json::fixUTF8(name);
}

Error makeDamageError(const Twine &problem) {
  return makeError("{0}; export or download the model again",
                   toText(problem.str()));
}

std::optional<DType> getDType(int64_t elementType) {
  using enum ElementType;
  static constexpr std::pair<ElementType, DType> kTypes[] = {
      {Float, DType::F32},    {Float16, DType::F32}, {Double, DType::F32},
      {BFloat16, DType::F32}, {UInt8, DType::U8},    {Int8, DType::I8},
      {Int16, DType::I16},    {Int32, DType::I32},   {Int64, DType::I64},
      {Bool, DType::Bool}};
  for (auto [type, dtype] : kTypes)
    if (int64_t(type) == elementType)
      return dtype;
  return std::nullopt;
}

/// The real path of external data, with every link followed.
static Expected<std::string> locateData(StringRef location,
                                        StringRef modelPath) {
  namespace fs = llvm::sys::fs;
  namespace path = llvm::sys::path;
  auto refuseOutside = [&] {
    return makeError("its external data '{0}' lies outside the model's folder; "
                     "save the model again with its data beside it",
                     toText(location));
  };
  SmallString<256> given(location), real, realFolder, realModel;
  path::remove_dots(given, /*remove_dot_dot=*/true);
  if (given.empty() || location.contains('\0') || path::is_absolute(given) ||
      *path::begin(given) == "..")
    return refuseOutside();

  SmallString<256> folder(modelPath);
  std::ignore = fs::make_absolute(folder);
  path::remove_filename(folder);
  if (fs::real_path(folder + "/" + given, real) || !fs::is_regular_file(real))
    return makeError("its weights are in the file '{0}', which is missing; "
                     "copy that into the model's folder",
                     toText(location));
  // A download cache keeps both files in one folder, and links to them.
  std::ignore = fs::real_path(folder, realFolder);
  std::ignore = fs::real_path(modelPath, realModel);
  for (StringRef parent = path::parent_path(real); !parent.empty();
       parent = path::parent_path(parent))
    if (parent == realFolder || parent == path::parent_path(realModel))
      return real.str().str();
  return refuseOutside();
}

static Expected<std::unique_ptr<llvm::MemoryBuffer>>
readExternalData(const onnx::TensorProto &tensor, uint64_t size,
                 StringRef modelPath) {
  StringRef location;
  uint64_t offset = 0, length = size, fileSize = 0;
  for (const auto &entry : tensor.external_data()) {
    StringRef value = entry.value();
    if (entry.key() == "location")
      location = value;
    else if ((entry.key() == "offset" && value.getAsInteger(10, offset)) ||
             (entry.key() == "length" && value.getAsInteger(10, length)))
      return makeDamageError("the " + entry.key() + " of tensor '" +
                             tensor.name() + "' is no number");
  }
  Expected<std::string> path = locateData(location, modelPath);
  if (!path)
    return path.takeError();
  std::ignore = llvm::sys::fs::file_size(*path, fileSize);
  if (length != size || offset > fileSize || size > fileSize - offset)
    return makeDamageError("the file '" + location + "' lacks the " +
                           Twine(size) + " bytes of tensor '" + tensor.name() +
                           "'");
  // A mapping would show a later export's weights.
  auto bytes = llvm::MemoryBuffer::getFileSlice(*path, size, offset,
                                                /*IsVolatile=*/true);
  if (!bytes)
    return makeError("its external data '{0}' is unreadable: {1}; check the "
                     "file's permissions",
                     toText(location), bytes.getError().message());
  return std::move(*bytes);
}

namespace {
/// Reads elements from whichever of a tensor's fields holds them.
struct ElementReader {
  template <typename Stored, typename Field>
  Expected<std::vector<Stored>> read(const Field &field, int64_t count) const {
    std::unique_ptr<llvm::MemoryBuffer> external;
    if (tensor.data_location() == onnx::TensorProto::EXTERNAL)
      if (Error error =
              readExternalData(tensor, count * sizeof(Stored), modelPath)
                  .moveInto(external))
        return error;
    StringRef bytes = external ? external->getBuffer() : tensor.raw_data();
    if (bytes.empty() && field.size() == count)
      return std::vector<Stored>(field.begin(), field.end());
    if (bytes.size() != count * sizeof(Stored))
      return makeDamageError("the data of tensor '" + tensor.name() +
                             "' does not fit its shape " + formatShape(shape));
    std::vector<Stored> elements(count);
    llvm::copy(bytes, reinterpret_cast<char *>(elements.data()));
    return elements;
  }

  template <typename Stored, typename Held, typename Field,
            typename Convert = std::identity>
  Expected<HostTensor> decode(const Field &field, Convert convert = {}) const {
    auto elements = read<Stored>(field, countElements(shape));
    if (!elements)
      return elements.takeError();
    HostTensor result = HostTensor::allocate(getDTypeOf<Held>(), shape);
    llvm::transform(*elements, result.mutableValues<Held>().begin(), convert);
    return result;
  }

  /// Two elements share a byte, the first in its low half.
  Expected<HostTensor> decodeNibbles(bool isSigned) const {
    auto pairs =
        read<uint8_t>(tensor.int32_data(), (countElements(shape) + 1) / 2);
    if (!pairs)
      return pairs.takeError();
    HostTensor result = HostTensor::allocate(DType::I8, shape);
    for (auto [index, code] : llvm::enumerate(result.mutableValues<int8_t>())) {
      int nibble = ((*pairs)[index / 2] >> (index % 2 * 4)) & 15;
      code = isSigned ? llvm::SignExtend32<4>(nibble) : nibble;
    }
    return result;
  }

  Expected<HostTensor> decodeAny() const {
    const auto &small = tensor.int32_data();
    switch (ElementType(tensor.data_type())) {
    case ElementType::Float:
      return decode<float, float>(tensor.float_data());
    case ElementType::Double:
      return decode<double, float>(tensor.double_data());
    case ElementType::Float16:
      return decode<uint16_t, float>(small, widenHalf);
    case ElementType::BFloat16:
      return decode<uint16_t, float>(small, widenBfloat);
    case ElementType::Bool:
      return decode<uint8_t, bool>(small);
    case ElementType::UInt4:
      return decodeNibbles(/*isSigned=*/false);
    case ElementType::Int4:
      return decodeNibbles(/*isSigned=*/true);
    case ElementType::UInt8:
      return decode<uint8_t, uint8_t>(small);
    case ElementType::Int8:
      return decode<int8_t, int8_t>(small);
    case ElementType::UInt16:
      return decode<uint16_t, int32_t>(small);
    case ElementType::Int16:
      return decode<int16_t, int16_t>(small);
    case ElementType::UInt32:
      return decode<uint32_t, int64_t>(tensor.uint64_data());
    case ElementType::Int32:
      return decode<int32_t, int32_t>(small);
    case ElementType::UInt64:
      return decode<uint64_t, int64_t>(tensor.uint64_data());
    case ElementType::Int64:
      return decode<int64_t, int64_t>(tensor.int64_data());
    default:
      return makeError(
          "tensor '{0}' holds strings, complex numbers, floats of under 16 "
          "bits or another unsupported type ({1}); export the float32 model",
          toText(tensor.name()), tensor.data_type());
    }
  }

  const onnx::TensorProto &tensor;
  StringRef modelPath;
  Shape shape;
};
} // namespace

Error checkShape(StringRef name, ArrayRef<int64_t> shape) {
  if (isWithinLimits(shape))
    return Error::success();
  return makeError("tensor '{0}' has the shape {1}, but the limit is {2} "
                   "dimensions and {3} elements; use a smaller model",
                   toText(name), formatShape(shape.take_front(32)),
                   kMaxTensorRank, kMaxTensorElements);
}

Expected<HostTensor> readTensor(const onnx::TensorProto &tensor,
                                StringRef modelPath) {
  Shape shape(tensor.dims().begin(), tensor.dims().end());
  if (Error error = checkShape(tensor.name(), shape))
    return error;
  return ElementReader{tensor, modelPath, shape}.decodeAny();
}

} // namespace mlir::armedge::from_onnx
