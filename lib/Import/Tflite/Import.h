// Reads the models of TensorFlow Lite, now also called LiteRT.

#ifndef ARMEDGE_IMPORT_TFLITE_IMPORT_H
#define ARMEDGE_IMPORT_TFLITE_IMPORT_H

#include "Formats.h"

namespace mlir::armedge {

bool isTfliteFile(llvm::MemoryBufferRef file);

/// The function `main` is the file's first graph, on floats: a quantized tensor
/// is a quantize and a dequantize. Unknown operators become `armedge.opaque`.
ReadResult importTflite(llvm::MemoryBufferRef file, MLIRContext *context,
                        const ImportOptions &options);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_TFLITE_IMPORT_H
