// Turns the streams of weights and scales back into arrays.

#ifndef ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_DECODE_WEIGHTS_H
#define ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_DECODE_WEIGHTS_H

#include "Errors.h"

namespace mlir::armedge::npu {

using Streams = SmallVector<ArrayRef<uint8_t>, 4>;

/// Returns the weights, less their zero point, as `[output][tap][input]`.
Expected<std::vector<int16_t>> decodeWeights(const WeightLayout &layout,
                                             const Streams &streams);

struct ChannelScale {
  int64_t bias, multiplier;
  int shift;
};

Expected<std::vector<ChannelScale>> decodeScales(const ScaleRecords &format,
                                                 const Streams &streams,
                                                 int64_t channels);

} // namespace mlir::armedge::npu

#endif // ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_DECODE_WEIGHTS_H
