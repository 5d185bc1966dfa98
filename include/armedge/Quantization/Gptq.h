// GPTQ: rounds weights so that their errors cancel in the op's result.

#ifndef ARMEDGE_QUANTIZATION_GPTQ_H
#define ARMEDGE_QUANTIZATION_GPTQ_H

#include "armedge/Execution/Simulation.h"
#include "armedge/Quantization/Observers.h"
#include "armedge/Quantization/Sparsity.h"

namespace mlir::armedge {

/// Rounds one weight at a time, and moves those still to come so that they make
/// up for it, as far as their inputs are correlated. The mean of the error is
/// left to bias correction. A sparse weight is pruned on the way, as in
/// SparseGPT: a weight that goes is one that rounds to zero.
class GptqRounder {
public:
  /// None if the layers that use the observer `weight` do not lend themselves,
  /// unless it is sparse: that is then pruned by magnitude, as without samples.
  /// With `numSamples`, it follows only as many correlations as those can show,
  /// so that other data gains about as much as they do.
  static std::optional<GptqRounder>
  create(ObserveOp weight, std::optional<size_t> numSamples = {});

  /// Takes one sample's `input` of a `layer` that uses the weight. If that has
  /// been through quantized layers, `exact` is the float model's, and the
  /// weights also make up for what they can of the difference.
  void add(Operation *layer, const HostTensor &input,
           const HostTensor &exact = {});

  /// Real values that the observer's type holds exactly. Its scales may grow.
  HostTensor round() const;

  /// The moments of a run of the inputs that one output reads.
  struct Block {
    int64_t group;
    int64_t first;
    int64_t size;
    std::vector<double> sums, errorSums;
    /// Of each input with each input, and with each exact one less the input.
    std::vector<float> products, errorProducts;
  };

private:
  HostTensor sortByGroups(const HostTensor &tensor, int64_t length) const;

  ObserveOp weight;
  std::optional<SparsePattern> pattern;
  /// With a pattern, the blocks are runs of these positions in a row of
  /// weights.
  std::vector<int64_t> positions;
  int64_t groups = 1;
  int64_t count = 0;
  std::vector<Block> blocks;
};

/// A rounder for each of `weights` that can have one, which has seen what the
/// float model gives it.
Expected<llvm::MapVector<Value, GptqRounder>>
gatherMoments(const Simulation &simulation, ArrayRef<ObserveOp> weights,
              std::optional<size_t> numSamples);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_GPTQ_H
