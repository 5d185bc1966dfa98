// One run from a model's file to its binaries, with every choice made.

#ifndef ARMEDGE_DRIVER_COMPILATION_H
#define ARMEDGE_DRIVER_COMPILATION_H

#include "armedge/Driver/Compile.h"
#include "armedge/Tuning/PassWatcher.h"
#include "armedge/Vela/RegionCompiler.h"
#include "armedge/Vela/VelaSession.h"

namespace mlir::armedge {

class Compilation {
public:
  /// The arguments must outlive this object.
  Compilation(const CompileSpec &spec, const CompileOptions &options,
              const VelaSession &session, Messages &messages);

  FailureOr<CompiledModel> run(StringRef modelPath,
                               std::vector<PassRecord> *passes);

  /// Returns the SQNR of each output. For a session without Vela.
  FailureOr<std::vector<double>> runTrial(StringRef modelPath);

  /// Whether `run` failed because no right binary was to be had.
  bool isMiscompiled = false;

private:
  void describeTarget();
  LogicalResult translate(StringRef modelPath, std::vector<PassRecord> *passes);
  LogicalResult storeBytecode(ModuleOp module, const char *name);
  LogicalResult keepFloatGraph(ModuleOp module);
  LogicalResult lower(ModuleOp module, std::vector<PassRecord> *passes);
  Error describeBoundary(func::FuncOp entry);
  LogicalResult emit(ModuleOp module);
  void releaseIr();
  Error measureAccuracy(size_t sampleLimit);
  Error adoptRepair(size_t region, RepairedGraph graph);
  Error collectBinaries();
  void warnIfSplit();

  const CompileSpec &spec;
  const CompileOptions &options;
  const VelaSession &session;
  Messages &messages;
  CompiledModel model;
  Manifest &manifest = model.manifest;
  std::unique_ptr<MLIRContext> context;
  LayerProfiler profiler;
  std::optional<PassWatcher> watcher;
  /// Unless a search has already held the SQNR to what the user asked.
  bool warnsOfNoise = false;
  /// Of one inference of the float graph.
  double work = 0;
  /// That at which the model came.
  Stage stage = Stage::Imported;
  /// Null where the compile stops at TOSA.
  std::unique_ptr<RegionCompiler> regionCompiler;
};

} // namespace mlir::armedge

#endif // ARMEDGE_DRIVER_COMPILATION_H
