// What the driver does between one pass and the next.

#ifndef ARMEDGE_TUNING_PASSWATCHER_H
#define ARMEDGE_TUNING_PASSWATCHER_H

#include "armedge/Measure/LayerProfiler.h"

namespace mlir::armedge {

/// Frees the weights that passes have replaced, which a context would keep to
/// its end.
class PassWatcher {
public:
  struct Options {
    /// Saves the model as calibration saw it, and so its float weights.
    bool keepsCalibrated = false;
    LayerProfiler *profiler = nullptr;
    StringRef samplesPath;
  };

  /// While this object lives, no other module of the context may be used. The
  /// context must outlive it.
  PassWatcher(ModuleOp module, Options options);
  explicit PassWatcher(ModuleOp module) : PassWatcher(module, Options()) {}
  PassWatcher(const PassWatcher &) = delete;
  PassWatcher &operator=(const PassWatcher &) = delete;
  ~PassWatcher() { context->registerActionHandler(nullptr); }

  /// Has the types that calibration chose, but exact weights and biases. Null
  /// if nothing was calibrated, or it was not to be kept.
  ModuleOp getCalibrated() const { return *calibrated; }

private:
  void copyWhileCalibrating(ModuleOp module, function_ref<void()> calibrate);
  void releaseReplacedWeights(ModuleOp module);

  MLIRContext *context;
  OwningOpRef<ModuleOp> calibrated;
  /// How many resources the context had at the last release.
  size_t knownResources = 0;
};

} // namespace mlir::armedge

#endif // ARMEDGE_TUNING_PASSWATCHER_H
