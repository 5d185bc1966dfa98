// PyTorch's devices, compared by meaning instead of spelling.

#ifndef ARMEDGE_DIALECT_DEVICE_H
#define ARMEDGE_DIALECT_DEVICE_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/StringRef.h"

namespace mlir::armedge {

/// Whether `text` reads `TYPE` or `TYPE:INDEX`.
bool isDeviceName(StringRef text);

/// An absent device is the CPU, and an absent index is 0.
bool isSameDevice(std::optional<StringRef> lhs, std::optional<StringRef> rhs);

} // namespace mlir::armedge

#endif // ARMEDGE_DIALECT_DEVICE_H
