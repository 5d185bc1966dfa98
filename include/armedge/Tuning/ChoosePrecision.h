// Finds the rules that reach an SQNR.

#ifndef ARMEDGE_TUNING_CHOOSEPRECISION_H
#define ARMEDGE_TUNING_CHOOSEPRECISION_H

#include "armedge/Pipelines/Pipelines.h"
#include "armedge/Vela/VelaSession.h"

namespace mlir::armedge {

struct PrecisionChoice {
  CompileSpec spec;
  /// All rules of `spec`, the user's too, as a file for `--quant-config`.
  std::string ruleFile;
  /// The inputs and outputs that would have had 8 bits.
  std::vector<std::string> narrowPorts;
};

/// Compiles the model as far as TOSA, and returns the SQNR of each output.
/// There is none for a model that came quantized.
using RunTrial = function_ref<FailureOr<std::vector<double>>(
    const CompileSpec &, Messages &)>;

/// Adds to `spec` the cheapest rules found with which each output reaches
/// `minSqnrDb` and a margin.
FailureOr<PrecisionChoice>
choosePrecision(const OwnedModule &source, const CompileSpec &spec,
                double minSqnrDb, const VelaSession &session, RunTrial runTrial,
                Messages &messages);

/// The firmware must then hand over other buffers, which is easy to miss.
void warnOfWidenedPorts(const PrecisionChoice &choice, const Manifest &manifest,
                        Messages &messages);

} // namespace mlir::armedge

#endif // ARMEDGE_TUNING_CHOOSEPRECISION_H
