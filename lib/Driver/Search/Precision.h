// Finds the rules that reach an SQNR.

#ifndef ARMEDGE_DRIVER_SEARCH_PRECISION_H
#define ARMEDGE_DRIVER_SEARCH_PRECISION_H

#include "Backend.h"

namespace mlir::armedge {

struct PrecisionChoice {
  CompileSpec spec;
  /// All rules of `spec`, the user's too, as a file for `--quant-config`.
  std::string ruleFile;
  /// The inputs and outputs that would have had 8 bits.
  std::vector<std::string> narrowPorts;
};

/// Adds to `spec` the cheapest rules found with which each output reaches
/// `minSqnrDb` and a margin.
FailureOr<PrecisionChoice>
choosePrecision(StringRef modelPath, const CompileSpec &spec, double minSqnrDb,
                const Backend &backend, Messages &messages);

/// The firmware must then hand over other buffers, which is easy to miss.
void warnOfWidenedPorts(const PrecisionChoice &choice, const Manifest &manifest,
                        Messages &messages);

} // namespace mlir::armedge

#endif // ARMEDGE_DRIVER_SEARCH_PRECISION_H
