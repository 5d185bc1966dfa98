// Takes the complex tensors of an exported program apart into real ones.

#ifndef ARMEDGE_IMPORT_ARCHIVE_SPLITCOMPLEX_H
#define ARMEDGE_IMPORT_ARCHIVE_SPLITCOMPLEX_H

#include "Archive/Schema.h"

namespace mlir::armedge::pt2 {

/// Afterwards the name of a complex tensor stands for its real part, and the
/// imaginary part has a name of its own. A node that treats both parts alike,
/// such as a view or a sum, occurs once for each. Any other becomes
/// `isComplex`. Fails if the model takes or returns a complex tensor.
Error splitComplexTensors(Program &program, llvm::StringMap<Payload> &payloads);

} // namespace mlir::armedge::pt2

#endif // ARMEDGE_IMPORT_ARCHIVE_SPLITCOMPLEX_H
