// Sizes of memory, as people write them.

#ifndef ARMEDGE_SUPPORT_BYTESIZE_H
#define ARMEDGE_SUPPORT_BYTESIZE_H

#include "armedge/Support/Error.h"

namespace mlir::armedge {

/// Reads "4096", "384KiB" or "1.5M". K, KB and KiB all stand for 1024 bytes, as
/// in a microcontroller's data sheet.
Expected<int64_t> parseByteSize(StringRef text);

/// Such as "21.7 KiB".
std::string formatByteSize(int64_t bytes);

} // namespace mlir::armedge

#endif // ARMEDGE_SUPPORT_BYTESIZE_H
