// Approximates the weight of a linear layer by a product of two thin ones.

#ifndef ARMEDGE_QUANTIZATION_LOWRANK_H
#define ARMEDGE_QUANTIZATION_LOWRANK_H

#include "armedge/Execution/Simulation.h"

namespace mlir::armedge {

/// The largest rank at which two layers have fewer weights than `op`, or 0 if
/// that is no linear layer with a stored weight and bias.
int64_t getLargestUsefulRank(Operation *op);

/// The principal components of the results of a weight. The first few of them
/// are the best approximation of that rank.
struct PrincipalComponents {
  /// The weight that the first `rank` stand for.
  HostTensor approximate(int64_t rank) const;

  /// `[rank, inputs]` and `[rank, outputs]`. The features between the two have
  /// a variance of about 1.
  HostTensor encoder, decoder;
  std::vector<float> meanInput;
};

/// A weight, or its observer, and the rank to find for it.
struct RankRequest {
  Value weight;
  int64_t rank;
};

/// Without a `simulation`, the inputs count as white noise.
Expected<std::vector<PrincipalComponents>>
findPrincipalComponents(ArrayRef<RankRequest> requests,
                        const Simulation *simulation);

/// About what that takes the host for one request, in multiplications.
double estimateWorkOfComponents(const RankRequest &request);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_LOWRANK_H
