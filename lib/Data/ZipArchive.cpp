#include "armedge/Data/ZipArchive.h"

#include "ByteSource.h"
#include "ZipFormat.h"
#include "armedge/Support/HostTensor.h"
#include "armedge/Support/Ownership.h"
#include "llvm/Support/Alignment.h"

#include <sys/mman.h>

namespace mlir::armedge {

static constexpr uint64_t kMaxDirectorySize = uint64_t(256) << 20;
static constexpr uint64_t kMaxInflatedSize = uint64_t(4) << 30;
/// Deflate cannot pack more than this many bytes into one.
static constexpr uint64_t kMaxDeflateRatio = 1032;

/// Takes a record off the front of `bytes`, if they are long enough.
template <typename Record>
static bool consume(StringRef &bytes, Record &record) {
  if (bytes.size() < sizeof(Record))
    return false;
  llvm::copy(bytes.take_front(sizeof(Record)), zip::getBytes(record).begin());
  bytes = bytes.drop_front(sizeof(Record));
  return true;
}

static Error makeNoDirectoryError(const FileSource &file) {
  zip::U32 signature(0);
  llvm::consumeError(file.read(0, zip::getBytes(signature)));
  if (file.getSize() == 0)
    return file.makeCorruptError("it is empty");
  if (signature == zip::LocalHeader::kSignature)
    return file.makeCorruptError("the end of the archive is missing");
  return makeError("{0} is not a zip archive, as .pt2 and .npz files are; "
                   "check that it is the right file",
                   file.getLabel());
}

/// The offset of the end record, which a comment may follow.
static Expected<uint64_t> findEnd(const FileSource &file, zip::End &end) {
  std::string tail(std::min<uint64_t>(file.getSize(), UINT16_MAX + sizeof(end)),
                   '\0');
  uint64_t tailOffset = file.getSize() - tail.size();
  if (Error error = file.read(tailOffset, {tail.data(), tail.size()}))
    return error;
  for (size_t position = tail.size(); position-- > 0;) {
    StringRef rest = StringRef(tail).drop_front(position);
    if (consume(rest, end) && end.signature == zip::End::kSignature &&
        end.commentSize <= rest.size())
      return tailOffset + position;
  }
  return makeNoDirectoryError(file);
}

static Expected<std::string> readDirectoryBytes(const FileSource &file) {
  zip::End end{};
  Expected<uint64_t> endOffset = findEnd(file, end);
  if (!endOffset)
    return endOffset.takeError();
  uint64_t offset = end.directoryOffset, size = end.directorySize;

  zip::Zip64Locator locator{};
  if (*endOffset >= sizeof(locator))
    if (Error error =
            file.read(*endOffset - sizeof(locator), zip::getBytes(locator)))
      return error;
  if (locator.signature == zip::Zip64Locator::kSignature) {
    zip::Zip64End end64{};
    if (Error error = file.read(locator.endOffset, zip::getBytes(end64)))
      return error;
    if (end64.signature != zip::Zip64End::kSignature)
      return file.makeCorruptError("its list of files is missing");
    offset = end64.directoryOffset;
    size = end64.directorySize;
  }

  if (size > std::min(file.getSize(), kMaxDirectorySize))
    return file.makeCorruptError("its list of files is too long");
  std::string bytes(size, '\0');
  if (Error error = file.read(offset, {bytes.data(), bytes.size()}))
    return error;
  return bytes;
}

/// Replaces the values that did not fit into 32 bits.
static bool applyZip64Field(StringRef extra, ZipEntry &entry) {
  StringRef field;
  for (zip::ExtraFieldHeader header{}; consume(extra, header);
       extra = extra.substr(header.size))
    if (header.id == zip::kZip64FieldId)
      field = extra.take_front(header.size);
  for (uint64_t *value : {&entry.size, &entry.packedSize, &entry.offset}) {
    if (*value != zip::kSeeZip64)
      continue;
    zip::U64 wide(0);
    if (!consume(field, wide))
      return false;
    *value = wide;
  }
  return true;
}

Error ZipArchive::readDirectory() {
  Expected<std::string> bytes = readDirectoryBytes(*file);
  if (!bytes)
    return bytes.takeError();
  for (StringRef rest = *bytes; !rest.empty();) {
    zip::DirectoryHeader header{};
    const zip::EntryFields &fields = header.entry;
    if (!consume(rest, header) ||
        header.signature != zip::DirectoryHeader::kSignature ||
        rest.size() < size_t(fields.nameSize) + fields.extraSize)
      return file->makeCorruptError("its list of files is damaged");
    StringRef name = rest.take_front(fields.nameSize);
    ZipEntry entry{header.headerOffset, fields.packedSize, fields.size,
                   fields.checksum,     fields.method,     fields.flags};
    if (!applyZip64Field(rest.substr(name.size(), fields.extraSize), entry))
      return file->makeCorruptError("its list of files is damaged");
    rest = rest.substr(name.size() + fields.extraSize + header.commentSize);
    // As in Python's zipfile, the last entry of a name counts.
    if (!name.ends_with("/") && entries.insert_or_assign(name, entry).second)
      names.push_back(name.str());
  }
  return Error::success();
}

Expected<std::unique_ptr<ZipArchive>> ZipArchive::open(StringRef path) {
  auto archive = std::make_unique<ZipArchive>();
  if (Error error = FileSource::open(path).moveInto(archive->file))
    return error;
  if (Error error = archive->readDirectory())
    return error;
  return archive;
}

Expected<ZipEntry> ZipArchive::locate(StringRef name) const {
  auto found = entries.find(name);
  if (found == entries.end())
    return file->makeCorruptError("'" + name + "' is missing from it");
  ZipEntry entry = found->second;
  if (entry.flags & zip::kEncryptedFlag)
    return makeError("{0} is encrypted; zip it again without a password",
                     file->getLabel());
  if (entry.method != zip::kStored && entry.method != zip::kDeflated)
    return makeError("{0} uses zip compression method {1}; zip it again with "
                     "deflate or without compression",
                     file->getLabel(), entry.method);

  zip::LocalHeader header{};
  if (Error error = file->read(entry.offset, zip::getBytes(header)))
    return error;
  entry.offset +=
      sizeof(header) + header.entry.nameSize + header.entry.extraSize;
  bool plausibleSize = entry.method == zip::kStored
                           ? entry.size == entry.packedSize
                           : entry.size / kMaxDeflateRatio <= entry.packedSize;
  if (header.signature != zip::LocalHeader::kSignature || !plausibleSize ||
      entry.offset > file->getSize() ||
      entry.packedSize > file->getSize() - entry.offset)
    return file->makeCorruptError("the header of '" + name + "' is damaged");
  return entry;
}

/// Gives back the memory of mapped `bytes`, which can still be read afterwards.
static void dropPages(StringRef bytes) {
  llvm::Align page(llvm::sys::fs::mapped_file_region::alignment());
  size_t skipped = llvm::offsetToAlignedAddr(bytes.data(), page);
  if (bytes.size() >= skipped + page.value())
    madvise(const_cast<char *>(bytes.data()) + skipped,
            llvm::alignDown(bytes.size() - skipped, page.value()),
            MADV_DONTNEED);
}

Expected<SharedBytes> ZipArchive::map(StringRef name,
                                      const ZipEntry &entry) const {
  using Region = llvm::sys::fs::mapped_file_region;
  std::unique_lock lock(mappingMutex);
  if (!mapping) {
    std::error_code error;
    auto region = std::make_shared<Region>(
        file->getDescriptor(), Region::readonly, file->getSize(), 0, error);
    if (error)
      return makeError("cannot read {0}: {1}", file->getLabel(),
                       error.message());
    mapping = std::move(region);
  }
  lock.unlock();
  StringRef bytes(mapping->const_data() + entry.offset, entry.size);
  // PyTorch writes zero if torch.serialization.set_crc32_options(False).
  if (entry.checksum != 0 && getChecksum(bytes) != entry.checksum)
    return file->makeCorruptError("the checksum of '" + name + "' is wrong");
  auto release = [bytes, whole = mapping](const void *) { dropPages(bytes); };
  return SharedBytes{bytes,
                     std::shared_ptr<const void>(mapping.get(), release)};
}

Expected<SharedBytes> ZipArchive::read(StringRef name) const {
  Expected<ZipEntry> entry = locate(name);
  if (!entry)
    return entry.takeError();
  if (entry->method == zip::kStored)
    return map(name, *entry);
  if (entry->size > kMaxInflatedSize)
    return makeError("'{0}' in {1} unpacks to more than {2} GiB, which is the "
                     "limit for one file of an archive",
                     name, file->getLabel(), kMaxInflatedSize >> 30);

  Expected<std::shared_ptr<ByteSource>> source = stream(name);
  if (!source)
    return source.takeError();
  auto buffer = std::make_shared<HostTensor>(
      HostTensor::allocate(DType::U8, {int64_t(entry->size)}));
  if (Error error = (*source)->read(0, buffer->mutableBytes()))
    return error;
  return SharedBytes{StringRef(buffer->bytes().data(), entry->size), buffer};
}

} // namespace mlir::armedge
