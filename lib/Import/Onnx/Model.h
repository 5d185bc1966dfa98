// Reads an ONNX file.

#ifndef ARMEDGE_IMPORT_ONNX_MODEL_H
#define ARMEDGE_IMPORT_ONNX_MODEL_H

#include "Formats.h"
#include "armedge/Import/Import.h"

namespace mlir::armedge::from_onnx {

/// The opsets whose operators the table describes.
inline constexpr int64_t kFirstOpset = 11, kLastOpset = 29;

bool isOnnxFile(llvm::MemoryBufferRef file);

ReadResult readOnnx(llvm::MemoryBufferRef file, MLIRContext *context,
                    const ImportOptions &options);

/// All operators that are built from the table.
std::vector<OperatorFamily> listFamilies();

} // namespace mlir::armedge::from_onnx

#endif // ARMEDGE_IMPORT_ONNX_MODEL_H
