// The names of a model's inputs and outputs.

#ifndef ARMEDGE_IMPORT_CORE_NAMES_H
#define ARMEDGE_IMPORT_CORE_NAMES_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::armedge {

/// `name`, followed by `position` if it is taken.
inline std::string claimUnique(StringRef name, size_t position,
                               llvm::StringSet<> &taken) {
  std::string unique = name.str();
  while (!taken.insert(unique).second)
    unique += "_" + std::to_string(position);
  return unique;
}

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_CORE_NAMES_H
