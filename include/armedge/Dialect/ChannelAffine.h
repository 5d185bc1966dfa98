// A factor and an offset for each channel, as batch norm applies them.

#ifndef ARMEDGE_DIALECT_CHANNELAFFINE_H
#define ARMEDGE_DIALECT_CHANNELAFFINE_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// `x * factors + offsets`
struct ChannelAffine {
  explicit ChannelAffine(int64_t channels)
      : factors(channels, 1), offsets(channels, 0) {}

  SmallVector<double> factors;
  SmallVector<double> offsets;
};

/// Nothing while `op` is training, or unless its statistics, weight and bias
/// are stored.
std::optional<ChannelAffine> getChannelAffine(BatchNormOp op);

} // namespace mlir::armedge

#endif // ARMEDGE_DIALECT_CHANNELAFFINE_H
