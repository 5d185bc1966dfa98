#include "Archive/Archive.h"
#include "Archive/SplitComplex.h"
#include "Core/StoredData.h"
#include "armedge/Data/Npy.h"
#include "armedge/Support/Json.h"
#include "armedge/Support/Limits.h"
#include "llvm/ADT/bit.h"
#include "llvm/Support/Alignment.h"
#include <cmath>
#include <set>

namespace mlir::armedge {

using pt2::ScalarType;

static constexpr StringLiteral kSaveAgain =
    "save the model again with torch.export.save";

Expected<SharedBytes> Archive::read(const Twine &name) const {
  return zip->read((root + name).str());
}

Expected<llvm::json::Value> Archive::readJson(const Twine &name) const {
  if (zip->getSize((root + name).str()) > kMaxJsonBytes)
    return makeError("its '{0}' exceeds the limit of {1} MiB; export a smaller "
                     "model",
                     name, kMaxJsonBytes >> 20);
  Expected<SharedBytes> file = read(name);
  if (!file)
    return file.takeError();
  Expected<llvm::json::Value> json = parseJson(file->bytes);
  if (!json)
    return makeError("its '{0}' is damaged ({1}); {2}", name,
                     toString(json.takeError()), kSaveAgain);
  return json;
}

/// Comes before any tensor is read.
Error Archive::checkSize() const {
  double bytes = 0;
  for (const std::string &name : zip->getNames())
    bytes += zip->getSize(name);
  if (bytes > kMaxArchiveBytes)
    return makeError("it exceeds the limit of {0} GiB, unpacked; export a "
                     "smaller model",
                     kMaxArchiveBytes >> 30);

  std::set<pt2::Payload::View> views;
  int64_t elements = 0;
  for (const auto &[name, payload] : payloads)
    if (views.insert(payload.getView()).second)
      elements += countElements(payload.meta.exampleShape);
  if (elements > kMaxStoredElements)
    return makeError("its stored tensors exceed the limit of {0} elements; "
                     "export a smaller model",
                     kMaxStoredElements);
  return Error::success();
}

bool Archive::hasDistinctExamples(size_t count) const {
  // This file is a zip archive too, whose entries number the storages from 0.
  std::optional<SharedBytes> examples = llvm::expectedToStdOptional(
      read("data/sample_inputs/" + modelName + ".pt"));
  return examples &&
         examples->bytes.contains("/data/" + std::to_string(count - 1));
}

Error Archive::readModel(StringRef name) {
  modelName = name;
  Expected<llvm::json::Value> json = readJson("models/" + name + ".json");
  if (!json)
    return json.takeError();
  if (Error error = pt2::readProgram(*json).moveInto(program))
    return error;

  for (StringRef kind : {"weights", "constants"}) {
    std::string folder = ("data/" + kind + "/").str();
    if (llvm::is_contained(zip->getNames(),
                           (root + folder + name + ".pt").str()))
      return makeError(
          "its {0} are pickled, as older versions of PyTorch wrote "
          "them; export the model again with PyTorch 2.9 to 2.14",
          kind);
    json = readJson(folder + name + "_" + kind + "_config.json");
    if (!json)
      return json.takeError();
    if (Error error = pt2::readPayloads(*json, folder, payloads))
      return error;
  }
  if (Error error = checkSize())
    return error;

  if (!llvm::is_contained(zip->getNames(), root + "byteorder"))
    return Error::success();
  Expected<SharedBytes> order = read("byteorder");
  if (!order)
    return order.takeError();
  if (order->bytes.trim() != "little")
    return makeError("its numbers are not little-endian; export the model on a "
                     "little-endian machine");
  return Error::success();
}

/// The entries "ROOT/models/NAME.json". Zipping a folder again may change ROOT,
/// and on macOS adds hidden twins.
static SmallVector<StringRef> findModels(ArrayRef<std::string> names) {
  SmallVector<StringRef> models;
  for (StringRef name : names) {
    auto [folder, file] = name.rsplit('/');
    if ((folder == "models" || folder.ends_with("/models")) &&
        file.ends_with(".json") && !file.starts_with("."))
      models.push_back(name);
  }
  return models;
}

Expected<Archive> Archive::open(StringRef path) {
  if (Error error = checkFileStart(path))
    return error;
  Archive archive;
  if (Error error = ZipArchive::open(path).moveInto(archive.zip))
    return error;
  SmallVector<StringRef> models = findModels(archive.zip->getNames());
  if (models.empty())
    return describeOtherArchive(archive.zip->getNames());
  if (models.size() > 1)
    return makeError("it holds {0} programs; save the one to compile alone, "
                     "with torch.export.save",
                     models.size());
  auto [folder, file] = models.front().rsplit('/');
  archive.root = folder.drop_back(strlen("models"));
  if (Error error = archive.readModel(file.drop_back(strlen(".json"))))
    return error;
  if (Error error = pt2::splitComplexTensors(archive.program, archive.payloads))
    return error;
  return archive;
}

Expected<const pt2::Payload &> Archive::findPayload(StringRef name) const {
  auto found = payloads.find(name);
  if (found == payloads.end())
    return makeError("it lacks the tensor '{0}'; {1}", name, kSaveAgain);
  const pt2::Payload &payload = found->second;
  if (payload.isPickled)
    return makeError("'{0}' is a pickled tensor subclass, which armedge never "
                     "loads; replace it with a plain tensor before the export",
                     name);
  if (!payload.meta.isStrided || !pt2::getDType(payload.meta.scalarType))
    return makeError(
        "'{0}' is sparse or of another unsupported type; "
        "convert it to a dense tensor of floats or signed integers",
        name);
  return payload;
}

/// A type of the same width, in which the elements can be moved about.
static DType getFileDType(ScalarType type) {
  switch (type) {
  case ScalarType::Float16:
  case ScalarType::BFloat16:
    return DType::I16;
  case ScalarType::Float64:
    return DType::F64;
  case ScalarType::Bool:
    return DType::U8;
  default:
    return *pt2::getDType(type);
  }
}

static bool fitsStorage(const pt2::TensorMeta &meta, int64_t capacity) {
  // Doubles are exact far beyond any capacity, and cannot overflow.
  double last = meta.offset;
  for (auto [size, stride] : llvm::zip_equal(meta.exampleShape, meta.strides)) {
    if (stride < 0)
      return false;
    last += double(size - 1) * stride;
  }
  return meta.offset >= 0 && last < capacity;
}

static HostTensor viewStorage(const SharedBytes &storage, DType dtype,
                              const pt2::TensorMeta &meta) {
  int64_t width = getByteWidth(dtype);
  StringRef bytes = storage.bytes.drop_front(meta.offset * width);
  int64_t capacity = bytes.size() / width;
  auto flat = HostTensor::borrow(dtype, capacity, bytes.data(), storage.owner);
  if (meta.strides == getContiguousStrides(meta.exampleShape))
    return flat.reshaped(meta.exampleShape);
  return flat.strided(meta.exampleShape, meta.strides);
}

static HostTensor decode(const HostTensor &stored, ScalarType type) {
  if (type != ScalarType::Float16 && type != ScalarType::BFloat16)
    return stored.cast(*pt2::getDType(type));
  HostTensor floats = HostTensor::allocate(DType::F32, stored.getShape());
  llvm::transform(stored.values<int16_t>(),
                  floats.mutableValues<float>().begin(), [&](uint16_t bits) {
                    return type == ScalarType::Float16 ? widenHalf(bits)
                                                       : widenBfloat(bits);
                  });
  return floats;
}

Expected<HostTensor> Archive::loadTensor(StringRef name) {
  Expected<const pt2::Payload &> payload = findPayload(name);
  if (!payload)
    return payload.takeError();
  const pt2::TensorMeta &meta = payload->meta;
  if (countElements(meta.exampleShape) == 0)
    return HostTensor::allocate(*pt2::getDType(meta.scalarType),
                                meta.exampleShape);

  SharedBytes &storage = storages[payload->path];
  if (!storage.owner)
    if (Error error = read(payload->path).moveInto(storage))
      return error;
  if (storage.bytes.empty())
    return makeError("'{0}' has no data, as on the meta device; load the "
                     "model's weights before the export",
                     name);
  DType dtype = getFileDType(meta.scalarType);
  if (!fitsStorage(meta, storage.bytes.size() / getByteWidth(dtype)))
    return makeError("the sizes, strides or offset of '{0}' point outside its "
                     "storage of {1} bytes; {2}",
                     name, storage.bytes.size(), kSaveAgain);

  HostTensor tensor =
      decode(viewStorage(storage, dtype, meta), meta.scalarType);
  if (hasNaN(tensor))
    return makeError("'{0}' holds NaN; check that training did not diverge, "
                     "and export the model again",
                     name);
  return tensor;
}

} // namespace mlir::armedge
