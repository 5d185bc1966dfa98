// The version of this release.

#ifndef ARMEDGE_SUPPORT_VERSION_H
#define ARMEDGE_SUPPORT_VERSION_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/StringRef.h"

namespace mlir::armedge {

/// Such as "0.1.0".
StringRef getArmEdgeVersion();

} // namespace mlir::armedge

#endif // ARMEDGE_SUPPORT_VERSION_H
