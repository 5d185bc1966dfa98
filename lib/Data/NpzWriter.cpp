// Arrays are stored without compression, so the place of every row is known
// from the first one on, and all arrays can grow side by side.

#include "NpyArray.h"
#include "ZipFormat.h"
#include "armedge/Data/Npy.h"
#include "armedge/Support/Ownership.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

namespace mlir::armedge {

namespace fs = llvm::sys::fs;

static constexpr uint16_t kZip64Version = 45;

static Error makeWriteError(StringRef path, StringRef reason) {
  return makeError("cannot write '{0}': {1}", path, reason);
}

template <typename Record>
static void appendRecord(std::string &bytes, Record record) {
  llvm::append_range(bytes, zip::getBytes(record));
}

static void appendEnd(std::string &directory, size_t entryCount,
                      uint64_t endOfEntries) {
  zip::Zip64End end64{};
  end64.signature = zip::Zip64End::kSignature;
  end64.remainingSize =
      sizeof(end64) - sizeof(end64.signature) - sizeof(end64.remainingSize);
  end64.versionMadeBy = kZip64Version;
  end64.versionNeeded = kZip64Version;
  end64.entriesOnDisk = entryCount;
  end64.entries = entryCount;
  end64.directorySize = directory.size();
  end64.directoryOffset = endOfEntries;

  zip::Zip64Locator locator{};
  locator.signature = zip::Zip64Locator::kSignature;
  locator.endOffset = endOfEntries + directory.size();
  locator.disks = 1;

  zip::End end{};
  end.signature = zip::End::kSignature;
  end.entriesOnDisk = UINT16_MAX;
  end.entries = UINT16_MAX;
  end.directorySize = zip::kSeeZip64;
  end.directoryOffset = zip::kSeeZip64;

  appendRecord(directory, end64);
  appendRecord(directory, locator);
  appendRecord(directory, end);
}

namespace {
/// Sizes and offsets always go to the zip64 field, so there is one form only.
struct Entry {
  zip::EntryFields getFields(size_t extraSize) const {
    constexpr uint16_t kUtf8Flag = 1 << 11, kFirstOfJanuary1980 = 0x21;
    zip::EntryFields fields{};
    fields.versionNeeded = kZip64Version;
    fields.flags = kUtf8Flag;
    fields.date = kFirstOfJanuary1980;
    fields.checksum = checksum;
    fields.packedSize = zip::kSeeZip64;
    fields.size = zip::kSeeZip64;
    fields.nameSize = name.size();
    fields.extraSize = extraSize;
    return fields;
  }

  /// The name, and a zip64 field that holds `values`.
  std::string encodeTail(ArrayRef<uint64_t> values) const {
    std::string bytes = name;
    appendRecord(bytes, zip::U16(zip::kZip64FieldId));
    appendRecord(bytes, zip::U16(values.size() * sizeof(uint64_t)));
    for (uint64_t value : values)
      appendRecord(bytes, zip::U64(value));
    return bytes;
  }

  std::string encodeLocalHeader() const {
    std::string bytes, tail = encodeTail({size, size});
    appendRecord(bytes, zip::LocalHeader{zip::U32(zip::LocalHeader::kSignature),
                                         getFields(tail.size() - name.size())});
    return bytes + tail;
  }

  std::string encodeDirectoryHeader() const {
    std::string bytes, tail = encodeTail({size, size, headerOffset});
    zip::DirectoryHeader header{};
    header.signature = zip::DirectoryHeader::kSignature;
    header.versionMadeBy = kZip64Version;
    header.entry = getFields(tail.size() - name.size());
    header.headerOffset = zip::kSeeZip64;
    appendRecord(bytes, header);
    return bytes + tail;
  }

  std::string name;
  DType dtype = DType::F32;
  Shape rowShape;
  uint64_t headerOffset = 0, nextOffset = 0, size = 0;
  uint32_t checksum = 0;
};

class StreamingNpzWriter : public NpzWriter {
public:
  StreamingNpzWriter(StringRef path, fs::TempFile file,
                     ArrayRef<std::string> names, int64_t rowCount)
      : path(path), file(std::move(file)), rowCount(rowCount) {
    for (const std::string &name : names)
      entries.push_back({.name = name + ".npy"});
  }
  ~StreamingNpzWriter() override { llvm::consumeError(file.discard()); }

  Error append(ArrayRef<HostTensor> rows) override {
    if (rows.size() != entries.size() || rowsWritten == rowCount)
      return makeWriteError(path, "got other rows than were announced");
    for (auto [entry, row] : llvm::zip_equal(entries, rows)) {
      if (rowsWritten == 0)
        if (Error error = begin(entry, row))
          return error;
      if (row.getDType() != entry.dtype ||
          !row.getShape().equals(entry.rowShape))
        return makeWriteError(path, "the rows of an array differ in type");
      if (Error error = extend(entry, llvm::toStringRef(row.bytes())))
        return error;
    }
    ++rowsWritten;
    return Error::success();
  }

  Error finish() override {
    if (rowsWritten != rowCount)
      return makeWriteError(path, "got fewer rows than were announced");
    std::string directory;
    for (const Entry &entry : entries) {
      std::string header = entry.encodeLocalHeader();
      if (Error error = write(entry.headerOffset, header))
        return error;
      directory += entry.encodeDirectoryHeader();
    }
    appendEnd(directory, entries.size(), endOfEntries);
    if (Error error = write(endOfEntries, directory))
      return error;
    if (Error error = file.keep(path))
      return makeWriteError(path, toString(std::move(error)));
    return Error::success();
  }

private:
  Error write(uint64_t offset, StringRef bytes) {
    if (std::error_code error =
            writeAt(file.FD, offset, {bytes.data(), bytes.size()}))
      return makeWriteError(path, error.message());
    return Error::success();
  }

  Error extend(Entry &entry, StringRef bytes) {
    entry.checksum = getChecksum(bytes, entry.checksum);
    return write(
        std::exchange(entry.nextOffset, entry.nextOffset + bytes.size()),
        bytes);
  }

  Error begin(Entry &entry, const HostTensor &row) {
    entry.dtype = row.getDType();
    entry.rowShape.assign(row.getShape());
    Shape shape = {rowCount};
    shape.append(entry.rowShape);
    std::string header = encodeNpyHeader(entry.dtype, shape);
    entry.size = header.size() + rowCount * row.bytes().size();
    entry.headerOffset = endOfEntries;
    entry.nextOffset = endOfEntries + entry.encodeLocalHeader().size();
    endOfEntries = entry.nextOffset + entry.size;
    return extend(entry, header);
  }

  std::string path;
  fs::TempFile file;
  int64_t rowCount, rowsWritten = 0;
  std::vector<Entry> entries;
  uint64_t endOfEntries = 0;
};
} // namespace

/// Other programs lay an archive out differently, even if they only add to it.
bool NpzWriter::isOwnArchive(StringRef path, StringRef bytes) {
  auto archive = llvm::expectedToOptional(ZipArchive::open(path));
  if (!archive)
    return false;
  std::string directory;
  uint64_t offset = 0;
  for (const std::string &name : (*archive)->getNames()) {
    Entry entry{.name = name,
                .headerOffset = offset,
                .size = (*archive)->getSize(name)};
    uint64_t start = offset + entry.encodeLocalHeader().size();
    StringRef data = bytes.substr(start, entry.size);
    entry.checksum = getChecksum(data);
    if (data.size() != entry.size ||
        !bytes.substr(offset).starts_with(entry.encodeLocalHeader()))
      return false;
    directory += entry.encodeDirectoryHeader();
    offset = start + entry.size;
  }
  appendEnd(directory, (*archive)->getNames().size(), offset);
  return bytes.substr(offset) == directory;
}

Expected<std::unique_ptr<NpzWriter>>
NpzWriter::create(StringRef path, ArrayRef<std::string> names,
                  int64_t rowCount) {
  if (fs::exists(path) && !fs::is_regular_file(path))
    return makeWriteError(path, "it is not a regular file");
  Expected<fs::TempFile> file = fs::TempFile::create(path + ".%%%%%%.tmp");
  if (!file)
    return makeWriteError(path, toString(file.takeError()));
  return std::make_unique<StreamingNpzWriter>(path, std::move(*file), names,
                                              rowCount);
}

} // namespace mlir::armedge
