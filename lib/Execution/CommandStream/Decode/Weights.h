// Turns the streams of weights and scales back into arrays.

#ifndef ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_DECODE_WEIGHTS_H
#define ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_DECODE_WEIGHTS_H

#include "Errors.h"

namespace mlir::armedge::npu {

using Streams = SmallVector<ArrayRef<uint8_t>, 4>;

/// Returns the weights, less their zero point, as `[output][tap][input]`.
Expected<std::vector<int16_t>> decodeWeights(const WeightLayout &layout,
                                             const Streams &streams);

/// A tile is a run of inputs for each of a microblock of outputs. This lists
/// the first output and input of each, in the order of the stream of `core`.
/// The layout is that of a pointwise convolution on a U55 or U65.
std::vector<std::pair<int64_t, int64_t>>
listU55Tiles(const WeightLayout &layout, int core);

struct ChannelScale {
  int64_t bias, multiplier;
  int shift;
};

Expected<std::vector<ChannelScale>> decodeScales(const ScaleRecords &format,
                                                 const Streams &streams,
                                                 int64_t channels);

} // namespace mlir::armedge::npu

#endif // ARMEDGE_LIB_EXECUTION_COMMANDSTREAM_DECODE_WEIGHTS_H
