// Gets a model ready for quantization-aware training.

#ifndef ARMEDGE_DRIVER_PREPARETRAINING_H
#define ARMEDGE_DRIVER_PREPARETRAINING_H

#include "armedge/Data/Samples.h"
#include "armedge/Pipelines/Pipelines.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::armedge {

/// What calibration leaves for training, beside the graph.
struct TrainingStart {
  /// The type of each observer, by its name.
  llvm::StringMap<Type> types;
  /// A few of the calibration samples.
  std::vector<Sample> samples;
};

/// Prepares and annotates an imported `model`. If `spec` has samples, the graph
/// also gets the precisions, equalization, rounding and biases of a compile for
/// accuracy. Without them, the result is empty. With `asFirst`, the graph
/// is the one that the first checkpoints were trained with.
FailureOr<TrainingStart> prepareTraining(OwnedModule &model, CompileSpec spec,
                                         bool asFirst, Messages &messages);

} // namespace mlir::armedge

#endif // ARMEDGE_DRIVER_PREPARETRAINING_H
