// Decides whether a file may be replaced. It may only if armedge wrote it as it
// stands, which a checksum shows: one in the model.json that lists the file, or
// else a seal, which is a checksum within the file itself.

#ifndef ARMEDGE_SUPPORT_OWNERSHIP_H
#define ARMEDGE_SUPPORT_OWNERSHIP_H

#include "armedge/Support/Error.h"

namespace mlir::armedge {

/// The CRC-32, as zlib computes it, of what `start` covers followed by `bytes`.
uint32_t getChecksum(StringRef bytes, uint32_t start = 0);

/// Writes a file's contents, with `seal` once among them. Given an empty seal,
/// it writes the contents alone. It is called several times.
using SealedWriter = function_ref<void(raw_ostream &out, StringRef seal)>;

/// A seal is one word, such as "armedge-report-crc32:0a1b2c3d" for the `kind`
/// "report".
std::string makeSealed(StringRef kind, SealedWriter write);
bool hasSeal(StringRef bytes, StringRef kind);
bool hasIntactSeal(StringRef bytes, StringRef kind);

/// Fails if writing to `path` would lose something: if a file is there that is
/// not empty, and that `isEarlierResult` does not accept. `what` is the new
/// result, such as "the report".
Error checkReplaceable(StringRef path, StringRef what,
                       function_ref<bool(StringRef bytes)> isEarlierResult);

/// Writes a file whole or not at all. It replaces only one with an intact seal
/// of this `kind`, or one with the same contents. "-" is the standard output.
Error saveSealed(StringRef path, StringRef kind, StringRef what,
                 SealedWriter write);

} // namespace mlir::armedge

#endif // ARMEDGE_SUPPORT_OWNERSHIP_H
