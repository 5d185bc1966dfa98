// Writes files, and returns a failure that LLVM's streams would abort on.

#ifndef ARMEDGE_SUPPORT_WRITEFILE_H
#define ARMEDGE_SUPPORT_WRITEFILE_H

#include "mlir/Support/LLVM.h"
#include <system_error>

namespace mlir::armedge {

/// For a folder that no one else reads yet. A failure may leave a part.
std::error_code writeFile(StringRef path, StringRef bytes);

/// A regular file appears whole or not at all. "-" is the standard output.
std::error_code replaceFile(StringRef path,
                            function_ref<void(raw_ostream &)> write);

} // namespace mlir::armedge

#endif // ARMEDGE_SUPPORT_WRITEFILE_H
