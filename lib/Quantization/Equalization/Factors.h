// Chooses by how much cross-layer equalization raises each channel of a tensor.

#ifndef ARMEDGE_QUANTIZATION_EQUALIZATION_FACTORS_H
#define ARMEDGE_QUANTIZATION_EQUALIZATION_FACTORS_H

#include "Equalization/ChannelPath.h"
#include <cmath>

namespace mlir::armedge {

/// What the samples showed of each channel of a tensor.
struct ChannelStatistics {
  static ChannelStatistics of(const HostTensor &tensor, int64_t axis);
  void merge(const ChannelStatistics &other);

  double getWidest() const;
  /// Whether many channels are wide in one sample and all but silent in
  /// another. Those that were silent in every sample may then have been so by
  /// chance.
  bool isErratic() const;

  struct Channel {
    float reach = 0;
    /// The least reach in any one sample.
    float quietest = INFINITY;
    double sum = 0;
    double sumOfSquares = 0;
    int64_t nonzero = 0;
  };
  std::vector<Channel> channels;
  /// The number of values in each.
  int64_t count = 0;
  bool hasNegative = false;
};

/// The statistics of each path's tensor, and of the results at its cuts.
using PathStatistics = DenseMap<Value, ChannelStatistics>;

/// Factors of at least 1, or none if there is little to gain. The samples of
/// `ofFew` choose them, and those of `ofAll` limit them.
std::vector<double> chooseFactors(const ChannelPath &path,
                                  const PathStatistics &ofFew,
                                  const PathStatistics &ofAll);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_EQUALIZATION_FACTORS_H
