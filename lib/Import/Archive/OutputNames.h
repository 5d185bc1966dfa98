// The names that a model gives its outputs, as keys or fields of its result.

#ifndef ARMEDGE_IMPORT_ARCHIVE_OUTPUTNAMES_H
#define ARMEDGE_IMPORT_ARCHIVE_OUTPUTNAMES_H

#include "llvm/Support/JSON.h"

namespace mlir::armedge::pt2 {

/// One name for each leaf of what `forward` returns, of letters, digits and
/// underscores. It is empty where the model gives none, and may repeat. Names
/// are a courtesy, so what cannot be read gives none and is no error.
std::vector<std::string> readOutputNames(const llvm::json::Value &program);

} // namespace mlir::armedge::pt2

#endif // ARMEDGE_IMPORT_ARCHIVE_OUTPUTNAMES_H
