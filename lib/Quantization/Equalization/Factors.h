// Chooses by how much cross-layer equalization raises each channel of a tensor.

#ifndef ARMEDGE_QUANTIZATION_EQUALIZATION_FACTORS_H
#define ARMEDGE_QUANTIZATION_EQUALIZATION_FACTORS_H

#include "Equalization/ChannelStatistics.h"

namespace mlir::armedge {

/// Factors that cost nothing must still bring the noise down to this share.
inline constexpr double kWorthwhileNoise = 0.9;

/// Chooses factors of at least 1 for a plain path, or none if there is little
/// to gain. The samples of `ofFew` choose them, and those of `ofAll` limit
/// them.
std::vector<double> chooseFactors(const ChannelPath &path,
                                  const PathStatistics &ofFew,
                                  const PathStatistics &ofAll);

struct CrossingFactors {
  std::vector<double> own, partners;
};

/// Does so for any other path, whose statistics must have their extremes. The
/// gain must be the larger, the more passes the NPU would have to add. Its
/// `partner`, which may be null, is a path that meets it in a product.
CrossingFactors chooseCrossingFactors(const ChannelPath &path,
                                      const ChannelPath *partner,
                                      const PathStatistics &ofFew,
                                      const PathStatistics &ofAll);

/// The value at which to cut the raised arguments of the path's gates, since
/// all channels that come near it are flat there. It may be infinite.
double findGateFloor(const ChannelPath &path, const PathStatistics &ofAll,
                     ArrayRef<double> factors);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_EQUALIZATION_FACTORS_H
