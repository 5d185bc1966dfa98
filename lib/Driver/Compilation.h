// One run from a model to its binaries, with every choice made.

#ifndef ARMEDGE_DRIVER_COMPILATION_H
#define ARMEDGE_DRIVER_COMPILATION_H

#include "armedge/Artifact/StoredProgram.h"
#include "armedge/Driver/Compile.h"
#include "armedge/Measure/LayerProfiler.h"
#include "armedge/Vela/RegionCompiler.h"
#include "armedge/Vela/VelaSession.h"

namespace mlir::armedge {

class Compilation {
public:
  /// The last two arguments must outlive this object.
  Compilation(OwnedModule ir, CompileSpec spec, const CompileOptions &options,
              const VelaSession &session);

  /// Takes `model` as far as TOSA, and leaves Vela at work.
  LogicalResult start(bool recordsPasses);

  /// Gives `model` its verified binaries.
  LogicalResult finish();

  /// In place of `finish`: what Vela estimates, or 0.
  int64_t waitForCycles();
  bool isShortOfSram();

  /// The diagnosis of a poor result needs the model as it was at that stage.
  /// Null if there were no samples.
  ModuleOp getCalibrated() {
    return calibrated ? *calibrated->module : nullptr;
  }

  CompiledModel model;
  Messages messages;
  std::vector<PassRecord> passes;
  /// Whether `finish` failed because no right binary was to be had.
  bool isMiscompiled = false;
  bool isOverBudget = false;

private:
  void describeTarget();
  LogicalResult afterStage(Stage stage);
  LogicalResult keepFloatGraph(ModuleOp module);
  Error adoptRepair(size_t region, RepairedGraph graph);
  Error collectBinaries();
  void warnIfSplit();

  OwnedModule ir;
  CompileSpec spec;
  const CompileOptions &options;
  const VelaSession &session;
  Manifest &manifest = model.manifest;
  LayerProfiler profiler;
  std::optional<OwnedModule> calibrated;
  /// Null where the compile stops at TOSA.
  std::unique_ptr<RegionCompiler> regionCompiler;
};

} // namespace mlir::armedge

#endif // ARMEDGE_DRIVER_COMPILATION_H
