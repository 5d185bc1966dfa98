// The commands within a driver's payload that has been decoded without error.

#ifndef ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_DECODE_PAYLOAD_H
#define ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_DECODE_PAYLOAD_H

#include "Errors.h"

namespace mlir::armedge::npu {

StringRef getCommandBytes(StringRef payload);

/// Also corrects the lengths in front of them.
void setCommandBytes(std::string &payload, StringRef commands);

} // namespace mlir::armedge::npu

#endif // ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_DECODE_PAYLOAD_H
