// Runs the samples again in cases that the graph provides for, and that they
// do not show.

#ifndef ARMEDGE_QUANTIZATION_RANGES_UNSEENCASES_H
#define ARMEDGE_QUANTIZATION_RANGES_UNSEENCASES_H

#include "Ranges/Measurements.h"

namespace mlir::armedge {

/// Measures the samples with each slow average at the value that it tends to.
Error measureSettledState(func::FuncOp function, StringRef samplesPath,
                          size_t limit, Measurements &measurements);

/// Measures a few samples with shortened rows in each softmax whose mask hid
/// nothing. The fewer scores a row keeps, the larger its results are.
Error measurePadding(func::FuncOp function, StringRef samplesPath, size_t limit,
                     const FillAnalysis &fills, Measurements &measurements);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_RANGES_UNSEENCASES_H
