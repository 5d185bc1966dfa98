// Lets the kernels of a finished stream read weights from the scratch area.

#ifndef ARMEDGE_EXECUTION_COMMANDSTREAM_COPYWEIGHTS_H
#define ARMEDGE_EXECUTION_COMMANDSTREAM_COPYWEIGHTS_H

#include "armedge/Execution/CommandStream/Commands.h"

namespace mlir::armedge::npu {

/// The streams that a kernel reads, of which some may be empty.
ArrayRef<Span> getWeightSpans(const Kernel &kernel);
ArrayRef<Span> getScaleSpans(const Kernel &kernel);

/// A COP1 payload that first copies `streams` from the constants to `address`
/// of the scratch area, one after the other. A kernel reads its weights there
/// if they are all among them, and likewise its scales.
Expected<std::string> copyWeightsFirst(StringRef payload,
                                       ArrayRef<Span> streams, int64_t address);

} // namespace mlir::armedge::npu

#endif // ARMEDGE_EXECUTION_COMMANDSTREAM_COPYWEIGHTS_H
