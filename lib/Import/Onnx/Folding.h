// Computes the nodes that read only constants, as shape arithmetic does.

#ifndef ARMEDGE_IMPORT_ONNX_FOLDING_H
#define ARMEDGE_IMPORT_ONNX_FOLDING_H

#include "Onnx/Item.h"

namespace mlir::armedge::from_onnx {

/// Turns each of `results` that `ops` compute from stored tensors alone into a
/// constant. Returns how many elements that took.
int64_t foldResults(Block &ops, MutableArrayRef<Item> results);

} // namespace mlir::armedge::from_onnx

#endif // ARMEDGE_IMPORT_ONNX_FOLDING_H
