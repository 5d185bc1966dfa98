// Reads an ONNX file.

#ifndef ARMEDGE_IMPORT_ONNX_MODEL_H
#define ARMEDGE_IMPORT_ONNX_MODEL_H

#include "Formats.h"

namespace mlir::armedge::from_onnx {

bool isOnnxFile(llvm::MemoryBufferRef file);

ReadResult readOnnx(llvm::MemoryBufferRef file, MLIRContext *context,
                    const ImportOptions &options);

} // namespace mlir::armedge::from_onnx

#endif // ARMEDGE_IMPORT_ONNX_MODEL_H
