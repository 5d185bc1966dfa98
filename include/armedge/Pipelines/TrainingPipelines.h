// The passes that get a model ready for quantization-aware training.

#ifndef ARMEDGE_PIPELINES_TRAININGPIPELINES_H
#define ARMEDGE_PIPELINES_TRAININGPIPELINES_H

#include "armedge/Pipelines/CompileSpec.h"

namespace mlir::armedge {

/// Each member is a string for `--pass-pipeline`.
struct TrainingPipelines {
  static Expected<TrainingPipelines> build(const CompileSpec &spec);

  /// These three take an imported module to the graph that is trained.
  std::string prepare, merge, annotate;

  /// This is `prepare` without the passes that are younger than the first
  /// checkpoints, whose keys digest the graph that it gives.
  std::string prepareAsFirst;

  /// These two give a copy of that graph, in evaluation mode, the shapes and
  /// the stored weights that it will have in a compile.
  std::string pin, foldNorms;

  /// These are a compile's own passes, and run on such a copy: the first
  /// before `merge`, the second before `annotate`, and the last after it.
  std::string absorb, equalize, calibrate;
};

} // namespace mlir::armedge

#endif // ARMEDGE_PIPELINES_TRAININGPIPELINES_H
