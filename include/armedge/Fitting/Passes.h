// Legalization: the passes that rewrite the float graph to suit the target.

#ifndef ARMEDGE_FITTING_PASSES_H
#define ARMEDGE_FITTING_PASSES_H

#include "armedge/Pass/ReportingPass.h"

namespace mlir::armedge {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "armedge/Fitting/Passes.h.inc"

} // namespace mlir::armedge

#endif // ARMEDGE_FITTING_PASSES_H
