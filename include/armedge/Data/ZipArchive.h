// Reads the zip archives that `.pt2` and `.npz` files are. It reads the
// directory itself because libzip does not tell where an entry's bytes lie,
// which mapping and reading from several threads need.

#ifndef ARMEDGE_DATA_ZIPARCHIVE_H
#define ARMEDGE_DATA_ZIPARCHIVE_H

#include "armedge/Support/Error.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"

#include <mutex>

namespace mlir::armedge {

class ByteSource;
class FileSource;

/// Bytes that stay valid for as long as `owner` lives. They may be unaligned.
struct SharedBytes {
  StringRef bytes;
  std::shared_ptr<const void> owner;
};

struct ZipEntry {
  /// Of the local header in the directory, and of the data once located.
  uint64_t offset;
  uint64_t packedSize;
  uint64_t size;
  uint32_t checksum;
  uint16_t method;
  uint16_t flags;
};

class ZipArchive {
public:
  static Expected<std::unique_ptr<ZipArchive>> open(StringRef path);

  /// The files in the archive, in its order.
  ArrayRef<std::string> getNames() const { return names; }

  /// The size of a file once unpacked, or 0 if it is missing.
  uint64_t getSize(StringRef name) const { return entries.lookup(name).size; }

  /// The whole of one file, checked against its checksum. A file that is stored
  /// without compression is mapped, not copied.
  Expected<SharedBytes> read(StringRef name) const;

  /// One file, to be read in pieces. The read that completes it, in whatever
  /// order the pieces are read, fails if the checksum is wrong.
  Expected<std::shared_ptr<ByteSource>> stream(StringRef name) const;

private:
  Error readDirectory();
  Expected<ZipEntry> locate(StringRef name) const;
  Expected<SharedBytes> map(StringRef name, const ZipEntry &entry) const;

  std::shared_ptr<FileSource> file;
  std::vector<std::string> names;
  llvm::StringMap<ZipEntry> entries;
  mutable std::mutex mappingMutex;
  mutable std::shared_ptr<llvm::sys::fs::mapped_file_region> mapping;
};

} // namespace mlir::armedge

#endif // ARMEDGE_DATA_ZIPARCHIVE_H
