#include "NpyArray.h"

#include "armedge/Data/Npy.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MathExtras.h"

#include <bit>
#include <cmath>

namespace mlir::armedge {

static_assert(std::endian::native == std::endian::little);

static constexpr uint32_t kMaxHeaderSize = 1 << 20;
static constexpr int64_t kMaxReadSize = int64_t(4) << 30;

std::string encodeNpyHeader(DType dtype, ArrayRef<int64_t> shape) {
  std::string text =
      llvm::formatv("{{'descr': '<{0}{1}', 'fortran_order': False, 'shape': (",
                    getDTypeName(dtype).front(), getByteWidth(dtype));
  for (int64_t size : shape)
    text += std::to_string(size) + ", ";
  text += ")}";
  constexpr size_t kPrefixSize = kNpyMagic.size() + 4, kAlignment = 64;
  text.resize(llvm::alignTo(kPrefixSize + text.size() + 1, kAlignment) -
                  kPrefixSize,
              ' ');
  text.back() = '\n';
  return kNpyMagic.str() +
         std::string{1, 0, char(text.size()), char(text.size() >> 8)} + text;
}

std::string encodeNpy(const HostTensor &tensor) {
  return encodeNpyHeader(tensor.getDType(), tensor.getShape())
      .append(tensor.bytes().begin(), tensor.bytes().end());
}

/// What follows `key` in the text of a Python dictionary.
static StringRef findValue(StringRef dictionary, StringRef key) {
  return dictionary.split(key).second.split(':').second.ltrim();
}

static std::optional<Shape> parseShape(StringRef text) {
  if (!text.consume_front("("))
    return std::nullopt;
  Shape shape;
  while (!(text = text.ltrim(", L")).starts_with(")"))
    if (text.consumeInteger(10, shape.emplace_back()) || shape.back() < 0)
      return std::nullopt;
  return shape;
}

Error NpyArray::parseDescription(StringRef description) {
  if (description.starts_with("|O"))
    return makeError("{0} holds pickled Python objects, which armedge never "
                     "loads; save an array of numbers, as np.stack gives",
                     getLabel());
  bigEndian = description.starts_with(">");
  StringRef rest = description.ltrim("<>|=");
  kind = rest.empty() ? '\0' : rest.front();
  bool known = llvm::is_contained({"b1", "i1", "i2", "i4", "i8", "u1", "u2",
                                   "u4", "u8", "f2", "f4", "f8"},
                                  rest) ||
               holdsStrings();
  if (!known || rest.drop_front().getAsInteger(10, itemSize) || itemSize < 0)
    return makeError("{0} does not hold plain real numbers; convert it with "
                     "astype(np.float32)",
                     getLabel());
  return Error::success();
}

Error NpyArray::checkNothingAppended(uint64_t end) const {
  if (source->getSize() == end)
    return Error::success();
  return makeError("{0} has {1} more bytes after its array of shape {2}, as if "
                   "several arrays were written to it in turn; join them with "
                   "np.stack or np.concatenate, and call np.save once",
                   getLabel(), source->getSize() - end, formatShape(shape));
}

Error NpyArray::checkSize() const {
  // Empty dimensions are left out so that no product of the others overflows.
  int64_t size = std::max<int64_t>(itemSize, 1);
  for (int64_t dimension : shape)
    if (dimension != 0 && llvm::MulOverflow(size, dimension, size))
      return source->makeCorruptError("its shape is impossibly large");
  size = countElements(shape) * itemSize;
  if (uint64_t(size) > source->getSize() - dataOffset)
    return source->makeCorruptError(llvm::formatv(
        "shape {0} needs {1} bytes, but it has {2}", formatShape(shape), size,
        source->getSize() - dataOffset));
  return checkNothingAppended(dataOffset + size);
}

Error NpyArray::parseHeader() {
  char magic[kNpyMagic.size() + 2];
  if (Error error = source->read(0, magic))
    return error;
  if (!StringRef(magic, sizeof(magic)).starts_with(kNpyMagic))
    return makeError("{0} is not a NumPy array; save it with np.save",
                     getLabel());
  int version = uint8_t(magic[kNpyMagic.size()]);
  if (version < 1 || version > 3)
    return makeError(
        "{0} has version {1} of NumPy's format, but armedge reads 1 "
        "to 3; save it again with np.save",
        getLabel(), version);
  char sizeBytes[4] = {};
  size_t sizeWidth = version == 1 ? 2 : 4;
  if (Error error = source->read(sizeof(magic), {sizeBytes, sizeWidth}))
    return error;
  uint32_t headerSize = llvm::support::endian::read32le(sizeBytes);
  if (headerSize > kMaxHeaderSize)
    return source->makeCorruptError("its header is too long");
  std::string header(headerSize, '\0');
  if (Error error =
          source->read(sizeof(magic) + sizeWidth, {header.data(), headerSize}))
    return error;
  dataOffset = sizeof(magic) + sizeWidth + headerSize;

  StringRef order = findValue(header, "fortran_order");
  std::optional<Shape> parsedShape = parseShape(findValue(header, "shape"));
  fortranOrder = order.starts_with("True");
  if (!parsedShape || (!fortranOrder && !order.starts_with("False")))
    return source->makeCorruptError("its header cannot be understood");
  shape = *parsedShape;
  auto isQuote = [](char c) { return c == '\'' || c == '"'; };
  if (Error error = parseDescription(
          findValue(header, "descr").substr(1).take_until(isQuote)))
    return error;
  return checkSize();
}

Expected<std::unique_ptr<NpyArray>>
NpyArray::open(std::shared_ptr<ByteSource> source) {
  auto array = std::make_unique<NpyArray>();
  array->source = std::move(source);
  if (Error error = array->parseHeader())
    return error;
  return array;
}

float widenHalf(uint16_t bits) {
  // Moved into a float's fields, a half is 2^112 too small, subnormals too.
  float magnitude = std::bit_cast<float>(uint32_t(bits & 0x7fff) << 13);
  if ((bits & 0x7c00) == 0x7c00)
    magnitude = bits & 0x3ff ? NAN : INFINITY;
  return magnitude * (bits & 0x8000 ? -0x1p112F : 0x1p112F);
}

template <typename From, typename Convert>
static HostTensor convertEach(const HostTensor &raw, Convert convert) {
  using To = decltype(convert(From{}));
  HostTensor result = HostTensor::allocate(getDTypeOf<To>(), raw.getShape());
  llvm::transform(raw.values<From>(), result.mutableValues<To>().begin(),
                  convert);
  return result;
}

/// The dtype that has the elements' size, and their meaning if there is one.
static DType getStorageDType(char kind, int64_t itemSize) {
  if (kind == 'S' || itemSize == 1)
    return kind == 'i' ? DType::I8 : DType::U8;
  if (itemSize == 2)
    return DType::I16;
  if (kind == 'f')
    return itemSize == 4 ? DType::F32 : DType::F64;
  return itemSize == 4 ? DType::I32 : DType::I64;
}

static HostTensor decode(const HostTensor &raw, char kind, int64_t itemSize) {
  if (kind == 'b')
    return raw.cast(DType::Bool);
  if (kind == 'f' && itemSize == 2)
    return convertEach<uint16_t>(raw, widenHalf);
  auto widen = [](auto value) { return int64_t(value); };
  if (kind == 'u' && itemSize == 2)
    return convertEach<uint16_t>(raw, widen);
  if (kind == 'u' && itemSize == 4)
    return convertEach<uint32_t>(raw, widen);
  return raw;
}

Expected<HostTensor> NpyArray::readElements(const ByteSource &from,
                                            uint64_t offset,
                                            ArrayRef<int64_t> partShape) const {
  if (countElements(partShape) * itemSize > kMaxReadSize)
    return makeError("{0} holds a tensor of more than {1} GiB, which is the "
                     "limit",
                     getLabel(), kMaxReadSize >> 30);
  Shape storedShape(partShape);
  Shape order = llvm::to_vector<6>(llvm::seq<int64_t>(partShape.size()));
  if (fortranOrder) {
    std::ranges::reverse(storedShape);
    std::ranges::reverse(order);
  }
  if (holdsStrings()) {
    storedShape.push_back(itemSize);
    order.push_back(partShape.size());
  }
  HostTensor raw =
      HostTensor::allocate(getStorageDType(kind, itemSize), storedShape);
  MutableArrayRef<char> bytes = raw.mutableBytes();
  if (Error error = from.read(offset, bytes))
    return error;
  if (bigEndian && !holdsStrings())
    for (char *item = bytes.begin(); item != bytes.end(); item += itemSize)
      std::reverse(item, item + itemSize);
  if (kind == 'u' && itemSize == 8 &&
      llvm::any_of(raw.values<int64_t>(),
                   [](int64_t bits) { return bits < 0; }))
    return makeError("{0} holds an integer of 2^63 or more; convert it with "
                     "astype(np.float32)",
                     getLabel());
  return decode(raw, kind, itemSize).permuted(order);
}

Expected<HostTensor> NpyArray::readAll() const {
  return readElements(*source, dataOffset, shape);
}

/// Transposes the array, a band of columns at a time, into a nameless file.
Expected<std::unique_ptr<FileSource>> NpyArray::gatherRows() const {
  auto fail = [&](std::error_code error) {
    return makeError("cannot reorder {0} in a temporary file: {1}; save it in "
                     "C order, with np.ascontiguousarray",
                     getLabel(), error.message());
  };
  int64_t rows = shape.front(), columns = countElements(getShape().slice(1));
  int descriptor = -1;
  SmallString<128> path;
  if (std::error_code error = llvm::sys::fs::createTemporaryFile(
          "armedge", "rows", descriptor, path))
    return fail(error);
  auto file = std::make_unique<FileSource>(
      getLabel().str(), rows * columns * itemSize, descriptor);
  if (std::error_code error = llvm::sys::fs::remove(path))
    return fail(error);

  constexpr int64_t kBandSize = 8 << 20;
  int64_t step = std::max<int64_t>(1, kBandSize / (rows * itemSize));
  for (int64_t first = 0; first < columns; first += step) {
    int64_t count = std::min(step, columns - first);
    HostTensor band =
        HostTensor::allocate(getStorageDType(kind, itemSize), {count, rows});
    if (Error error = source->read(dataOffset + first * rows * itemSize,
                                   band.mutableBytes()))
      return error;
    band = band.permuted({1, 0});
    for (int64_t row = 0; row < rows; ++row)
      if (std::error_code error = writeAt(
              descriptor, (row * columns + first) * itemSize,
              band.bytes().slice(row * count * itemSize, count * itemSize)))
        return fail(error);
  }
  return file;
}

Expected<HostTensor> NpyArray::readRow(int64_t index) const {
  ArrayRef<int64_t> rowShape = getShape().drop_front();
  uint64_t offset = index * countElements(rowShape) * itemSize;
  if (!fortranOrder || shape.front() == 1)
    return readElements(*source, dataOffset + offset, rowShape);

  std::scoped_lock lock(gatherMutex);
  if (!gatheredRows)
    if (Error error = gatherRows().moveInto(gatheredRows))
      return error;
  return readElements(*gatheredRows, offset, rowShape);
}

Expected<std::unique_ptr<NpzReader>> NpzReader::open(StringRef path) {
  auto reader = std::make_unique<NpzReader>();
  if (Error error = ZipArchive::open(path).moveInto(reader->archive))
    return error;
  for (StringRef name : reader->archive->getNames())
    if (name.consume_back(".npy"))
      reader->names.push_back(name.str());
  return reader;
}

Expected<HostTensor> NpzReader::read(StringRef name) const {
  auto source = archive->stream((name + ".npy").str());
  if (!source)
    return source.takeError();
  Expected<std::unique_ptr<NpyArray>> array = NpyArray::open(*source);
  if (!array)
    return array.takeError();
  return (*array)->readAll();
}

} // namespace mlir::armedge
