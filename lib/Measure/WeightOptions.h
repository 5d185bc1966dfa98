// The cheaper forms that a layer's weights can take, and the noise of each.

#ifndef ARMEDGE_MEASURE_WEIGHTOPTIONS_H
#define ARMEDGE_MEASURE_WEIGHTOPTIONS_H

#include "NoiseProbes.h"

namespace mlir::armedge {

/// A rule names a node, and so all the ops into which that was decomposed.
struct ProbedLayer {
  Sensitivity sensitivity;
  WeightChoices choices;
  Probe activations, weights;
  /// A weight that several ops read counts for each.
  int64_t weightsRead = 0;
};

/// Adds to `sensitivity.weights`, which holds the present ones, what the
/// `choices` ask for. The observers of those weights are left with other types.
Error measureWeightOptions(MutableArrayRef<ProbedLayer> layers,
                           func::FuncOp function, StringRef samplesPath,
                           ArrayRef<OutputPart> parts, size_t sampleLimit);

} // namespace mlir::armedge

#endif // ARMEDGE_MEASURE_WEIGHTOPTIONS_H
