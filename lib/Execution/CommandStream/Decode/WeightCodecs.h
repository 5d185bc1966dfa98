// The two compressed formats of weights. Both hold values of 9 bits.

#ifndef ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_DECODE_WEIGHTCODECS_H
#define ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_DECODE_WEIGHTCODECS_H

#include "Errors.h"

namespace mlir::armedge::npu {

/// The format of all NPUs: Golomb-Rice codes over a palette, with runs of
/// zeros.
Expected<std::vector<int16_t>> decompressStandard(ArrayRef<uint8_t> stream);

/// The U85's format for its fast decoder: bytes, or indices of 2 or 4 bits.
Expected<std::vector<int16_t>> decompressFast(ArrayRef<uint8_t> stream);

} // namespace mlir::armedge::npu

#endif // ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_DECODE_WEIGHTCODECS_H
