// What the driver does between one pass and the next.

#ifndef ARMEDGE_LIB_DRIVER_PASSWATCHER_H
#define ARMEDGE_LIB_DRIVER_PASSWATCHER_H

#include "LayerProfiler.h"

namespace mlir::armedge {

/// Frees the weights that passes have replaced, which a context would keep to
/// its end, and saves the model as calibration saw it.
class PassWatcher {
public:
  /// From now on, no other module of this context may be used. This object must
  /// outlive the passes, and the context this object. `profiler` may be null.
  void watch(ModuleOp module, LayerProfiler *profiler, StringRef samplesPath);

  /// Has the types that calibration chose, but exact weights and biases. Null
  /// if nothing was calibrated.
  ModuleOp getCalibrated() const { return *calibrated; }

private:
  void copyWhileCalibrating(ModuleOp module, function_ref<void()> calibrate);
  void releaseReplacedWeights(ModuleOp module);

  OwningOpRef<ModuleOp> calibrated;
  /// How many resources the context had at the last release.
  size_t knownResources = 0;
};

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_DRIVER_PASSWATCHER_H
