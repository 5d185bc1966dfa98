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
  /// The arguments must outlive this object, which uses `ir` up.
  Compilation(OwnedModule &ir, const CompileSpec &spec,
              const CompileOptions &options, const VelaSession &session,
              Messages &messages);

  FailureOr<CompiledModel> run(std::vector<PassRecord> *passes);

  /// Returns the SQNR of each output. The session must have no Vela.
  FailureOr<std::vector<double>> runTrial();

  /// Whether `run` failed because no right binary was to be had.
  bool isMiscompiled = false;

private:
  void describeTarget();
  LogicalResult translate(std::vector<PassRecord> *passes);
  LogicalResult keepFloatGraph(ModuleOp module);
  LogicalResult runStages(std::vector<PassRecord> *passes);
  Error describeBoundary(func::FuncOp entry);
  LogicalResult emit(ModuleOp module);
  Error measureAccuracy(size_t sampleLimit);
  Error adoptRepair(size_t region, RepairedGraph graph);
  Error collectBinaries();
  void warnIfSplit();

  OwnedModule &ir;
  const CompileSpec &spec;
  const CompileOptions &options;
  const VelaSession &session;
  Messages &messages;
  CompiledModel model;
  Manifest &manifest = model.manifest;
  LayerProfiler profiler;
  /// The diagnosis of a poor SQNR needs the model as it was at that stage.
  std::optional<OwnedModule> calibrated;
  /// The accuracy loads it, and hands it on to the check of the binaries.
  std::unique_ptr<StoredProgram> program;
  /// This is off where a search has held the SQNR to what the user asked.
  bool warnsOfNoise = false;
  /// What one inference of the float graph costs the host.
  double work = 0;
  /// The stage at which the model came.
  Stage start;
  /// Null where the compile stops at TOSA.
  std::unique_ptr<RegionCompiler> regionCompiler;
};

} // namespace mlir::armedge

#endif // ARMEDGE_DRIVER_COMPILATION_H
