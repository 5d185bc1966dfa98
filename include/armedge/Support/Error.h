// Errors about files, options and child processes. Errors about the model's
// layers are MLIR diagnostics instead.

#ifndef ARMEDGE_SUPPORT_ERROR_H
#define ARMEDGE_SUPPORT_ERROR_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::armedge {

using llvm::Error;
using llvm::Expected;

/// An error whose message is `llvm::formatv(format, arguments...)`. By
/// convention it reads "what is wrong, and where; what to do about it".
template <typename... Arguments>
Error makeError(const char *format, Arguments &&...arguments) {
  return llvm::createStringError(
      llvm::formatv(format, std::forward<Arguments>(arguments)...).str());
}

/// Up to `limit` of `candidates` that resemble `name`, the closest first.
SmallVector<std::string> findNearestNames(StringRef name,
                                          ArrayRef<std::string> candidates,
                                          size_t limit = 3);

/// " (did you mean 'x'?)", with `prefix` before the x, or nothing.
std::string suggestName(StringRef name, ArrayRef<std::string> candidates,
                        StringRef prefix = "");

} // namespace mlir::armedge

#endif // ARMEDGE_SUPPORT_ERROR_H
