// What the samples showed of each channel of a tensor.

#ifndef ARMEDGE_QUANTIZATION_EQUALIZATION_CHANNELSTATISTICS_H
#define ARMEDGE_QUANTIZATION_EQUALIZATION_CHANNELSTATISTICS_H

#include "Equalization/ChannelPath.h"
#include "armedge/Analysis/Range.h"
#include <cmath>

namespace mlir::armedge {

struct ChannelStatistics {
  static ChannelStatistics of(const HostTensor &tensor, int64_t axis);
  /// This also finds each channel's `extremes`, and first cuts at `floor`.
  static ChannelStatistics withExtremes(const HostTensor &tensor, int64_t axis,
                                        double floor);
  void merge(const ChannelStatistics &other);

  void scale(ArrayRef<double> factors);

  double getWidest() const;
  /// Whether many channels are wide in one sample and all but silent in
  /// another. Channels that were silent in every sample may then have been so
  /// by chance.
  bool isErratic() const;

  struct Channel {
    /// The reach to expect on other data. Few values say little about that, so
    /// it then lies nearer to that of the `widest` channel.
    double estimateReach(double widest) const {
      static constexpr double kFewValues = 4;
      double doubt = std::min(1.0, kFewValues / double(nonzero + 1));
      return std::lerp<double>(reach, widest, doubt);
    }

    float reach = 0;
    /// The least reach in any one sample.
    float quietest = INFINITY;
    double sum = 0;
    double sumOfSquares = 0;
    int64_t nonzero = 0;
    Range extremes;
  };
  std::vector<Channel> channels;
  /// Each channel had this many values.
  int64_t count = 0;
  bool hasNegative = false;
};

using PathStatistics = DenseMap<Channels, ChannelStatistics>;

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_EQUALIZATION_CHANNELSTATISTICS_H
