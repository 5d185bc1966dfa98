// The records of a zip archive, as PKWARE's APPNOTE lays them out.

#ifndef ARMEDGE_LIB_DATA_ZIPFORMAT_H
#define ARMEDGE_LIB_DATA_ZIPFORMAT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Endian.h"

namespace mlir::armedge::zip {

using U16 = llvm::support::ulittle16_t;
using U32 = llvm::support::ulittle32_t;
using U64 = llvm::support::ulittle64_t;

constexpr uint16_t kStored = 0, kDeflated = 8;
constexpr uint16_t kEncryptedFlag = 1;
/// Stands for a value that the entry's zip64 field holds.
constexpr uint32_t kSeeZip64 = UINT32_MAX;
constexpr uint16_t kZip64FieldId = 1;

/// What the two headers of an entry have in common.
struct EntryFields {
  U16 versionNeeded, flags, method, time, date;
  U32 checksum, packedSize, size;
  U16 nameSize, extraSize;
};

struct LocalHeader {
  static constexpr uint32_t kSignature = 0x04034b50;
  U32 signature;
  EntryFields entry;
};

struct DirectoryHeader {
  static constexpr uint32_t kSignature = 0x02014b50;
  U32 signature;
  U16 versionMadeBy;
  EntryFields entry;
  U16 commentSize, disk, internalAttributes;
  U32 externalAttributes, headerOffset;
};

struct ExtraFieldHeader {
  U16 id, size;
};

struct Zip64End {
  static constexpr uint32_t kSignature = 0x06064b50;
  U32 signature;
  U64 remainingSize;
  U16 versionMadeBy, versionNeeded;
  U32 disk, directoryDisk;
  U64 entriesOnDisk, entries, directorySize, directoryOffset;
};

struct Zip64Locator {
  static constexpr uint32_t kSignature = 0x07064b50;
  U32 signature, disk;
  U64 endOffset;
  U32 disks;
};

struct End {
  static constexpr uint32_t kSignature = 0x06054b50;
  U32 signature;
  U16 disk, directoryDisk, entriesOnDisk, entries;
  U32 directorySize, directoryOffset;
  U16 commentSize;
};

template <typename Record>
llvm::MutableArrayRef<char> getBytes(Record &record) {
  return {reinterpret_cast<char *>(&record), sizeof(Record)};
}

} // namespace mlir::armedge::zip

#endif // ARMEDGE_LIB_DATA_ZIPFORMAT_H
