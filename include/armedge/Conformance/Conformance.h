// A C program that compares a real NPU with the simulator.

#ifndef ARMEDGE_CONFORMANCE_CONFORMANCE_H
#define ARMEDGE_CONFORMANCE_CONFORMANCE_H

#include "armedge/Driver/Compile.h"

namespace mlir::armedge {

/// Writes `conformance.c` into `folder`, and returns a summary. `spec` and
/// `options` tell the NPU, its memories and the Vela; the cases bring their own
/// quantization, and no budget holds for them. On failure, `messages` holds at
/// least one error.
FailureOr<std::string> saveConformanceProgram(StringRef folder,
                                              const CompileSpec &spec,
                                              const CompileOptions &options,
                                              Messages &messages);

} // namespace mlir::armedge

#endif // ARMEDGE_CONFORMANCE_CONFORMANCE_H
