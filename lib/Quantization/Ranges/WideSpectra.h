// The tensors around a spectrum that need 16 bits.

#ifndef ARMEDGE_QUANTIZATION_RANGES_WIDESPECTRA_H
#define ARMEDGE_QUANTIZATION_RANGES_WIDESPECTRA_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::armedge {

/// Marks the signal on its way to each `armedge.log_spectrum`, and the result
/// for as long as no layer with weights reads it. An SQNR would not ask for
/// that, since the quiet bands are a small part of it. Warns of a narrow
/// signal.
void markWideSpectra(func::FuncOp function);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_RANGES_WIDESPECTRA_H
