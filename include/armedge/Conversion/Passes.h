// Passes that lower the NPU's regions to TOSA.

#ifndef ARMEDGE_CONVERSION_PASSES_H
#define ARMEDGE_CONVERSION_PASSES_H

#include "armedge/Pass/ReportingPass.h"

namespace mlir::armedge {

/// On the module: the strings that `list-alternatives` asks for.
inline constexpr StringLiteral kAlternativesMark = "armedge.alternatives";

/// On a function that `armedge-cut-bands` changed: the bytes that it expects.
inline constexpr StringLiteral kPlannedSramMark = "armedge.planned_sram";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "armedge/Conversion/Passes.h.inc"

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_PASSES_H
