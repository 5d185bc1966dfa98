// Reads the zip archives that `.pt2` and `.npz` files are.

#ifndef ARMEDGE_DATA_ZIPARCHIVE_H
#define ARMEDGE_DATA_ZIPARCHIVE_H

#include "armedge/Support/Error.h"

#include <memory>

namespace mlir::armedge {

/// Bytes that stay valid for as long as `owner` lives. They may be unaligned.
struct SharedBytes {
  StringRef bytes;
  std::shared_ptr<const void> owner;
};

class ZipArchive {
public:
  static Expected<std::unique_ptr<ZipArchive>> open(StringRef path);

  virtual ~ZipArchive() = default;

  /// The files in the archive, in its order.
  virtual ArrayRef<std::string> getNames() const = 0;

  /// The size of a file once unpacked, or 0 if it is missing.
  virtual uint64_t getSize(StringRef name) const = 0;

  /// The whole of one file, checked against its checksum. A file that is stored
  /// without compression is mapped, not copied.
  virtual Expected<SharedBytes> read(StringRef name) const = 0;
};

} // namespace mlir::armedge

#endif // ARMEDGE_DATA_ZIPARCHIVE_H
