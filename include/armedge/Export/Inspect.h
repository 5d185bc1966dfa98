// Tells what the files of a compile hold.

#ifndef ARMEDGE_EXPORT_INSPECT_H
#define ARMEDGE_EXPORT_INSPECT_H

#include "armedge/Support/Error.h"

namespace mlir::armedge {

/// A few lines about an output folder, or about one of its files. Containers,
/// `.pte` and `.tflite` files may come from other compilers too.
Expected<std::string> inspect(StringRef path);

/// The operations of each command stream in such a folder or file.
Expected<std::string> inspectCommands(StringRef path);

/// The register settings that each of them uses.
Expected<std::string> inspectSettings(StringRef path);

} // namespace mlir::armedge

#endif // ARMEDGE_EXPORT_INSPECT_H
