// What the C does in one inference, and where in the arena.

#ifndef ARMEDGE_LIB_EXPORT_C_INFERENCE_H
#define ARMEDGE_LIB_EXPORT_C_INFERENCE_H

#include "Deployment.h"

namespace mlir::armedge {

struct CInference {
  /// The error names an op that the C cannot hold.
  static Expected<CInference> of(const Deployment &deployment);

  /// The model's arguments and results, and the sizes of both areas, as if the
  /// whole were one region. It has no commands or weights.
  NpuProgram layout;
  /// The statements that run the regions and the CPU's ops.
  std::string steps;
  /// What those ops need ahead of them. It calls the arena `ARENA`.
  std::string definitions;
  /// What they add to the flash: their constants, and a bound for their code.
  int64_t flashBytes = 0;
};

/// Follows "commands" and "weights" in the names of a region's arrays.
inline std::string getRegionSuffix(size_t region) {
  return region == 0 ? "" : std::to_string(region);
}

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_EXPORT_C_INFERENCE_H
