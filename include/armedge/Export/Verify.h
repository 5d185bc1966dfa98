// Checks what was compiled earlier, or by another compiler.

#ifndef ARMEDGE_EXPORT_VERIFY_H
#define ARMEDGE_EXPORT_VERIFY_H

#include "armedge/Support/Messages.h"

namespace mlir::armedge {

/// Checks an output folder, a `.pte`, a `.tflite` or a container, and returns a
/// line on what was shown. What cannot be checked is a warning, and no error.
/// `samplesPath` may be empty.
Expected<std::string> verifyStored(StringRef path, StringRef samplesPath,
                                   Messages &messages);

} // namespace mlir::armedge

#endif // ARMEDGE_EXPORT_VERIFY_H
