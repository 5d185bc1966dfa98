// Reads the text files that users write.

#ifndef ARMEDGE_SUPPORT_TEXTFILE_H
#define ARMEDGE_SUPPORT_TEXTFILE_H

#include "armedge/Support/Error.h"

namespace mlir::armedge {

/// UTF-8 text without a byte-order mark, whose lines end in '\n'. `role` is
/// what errors call the file, such as "the rule file".
Expected<std::string> readTextFile(StringRef path, StringRef role);

} // namespace mlir::armedge

#endif // ARMEDGE_SUPPORT_TEXTFILE_H
