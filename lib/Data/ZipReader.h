// The implementation of ZipArchive, which can also stream an entry. It reads
// the directory itself because libzip does not tell where an entry's bytes lie,
// which mapping and reading from several threads need.

#ifndef ARMEDGE_LIB_DATA_ZIPREADER_H
#define ARMEDGE_LIB_DATA_ZIPREADER_H

#include "ByteSource.h"
#include "armedge/Data/ZipArchive.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"

#include <mutex>
#include <vector>

namespace mlir::armedge {

struct ZipEntry {
  /// Of the local header in the directory, and of the data once located.
  uint64_t offset;
  uint64_t packedSize;
  uint64_t size;
  uint32_t checksum;
  uint16_t method;
  uint16_t flags;
};

/// The contents of a located entry. The read that completes them, in whatever
/// order they are read, fails if the checksum is wrong.
std::shared_ptr<ByteSource> streamZipEntry(std::shared_ptr<FileSource> file,
                                           const ZipEntry &entry,
                                           std::string label);

class ZipReader : public ZipArchive {
public:
  static Expected<std::unique_ptr<ZipReader>>
  create(std::shared_ptr<FileSource> file);

  ArrayRef<std::string> getNames() const override { return names; }
  uint64_t getSize(StringRef name) const override {
    return entries.lookup(name).size;
  }
  Expected<SharedBytes> read(StringRef name) const override;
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

#endif // ARMEDGE_LIB_DATA_ZIPREADER_H
