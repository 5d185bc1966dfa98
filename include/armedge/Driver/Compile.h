// A whole compile, from a model to the files of an output folder.

#ifndef ARMEDGE_DRIVER_COMPILE_H
#define ARMEDGE_DRIVER_COMPILE_H

#include "armedge/Artifact/CompiledModel.h"
#include "armedge/Import/LoadModel.h"
#include "armedge/Pipelines/Pipelines.h"
#include "armedge/Support/Messages.h"
#include "armedge/Vela/IniFile.h"
#include "armedge/Vela/Vela.h"

namespace mlir::armedge {

/// How a compile reaches Vela, and what it asks of it.
struct CompileOptions {
  VelaOptions vela;
  /// The path of a board's `.ini` file, in place of Vela's own.
  std::string velaConfig;
  /// The name that `--board` was given, and the file that has its system
  /// config.
  std::string board;
  std::optional<IniFile> boardFile;
  std::vector<std::string> velaFlags;
  /// In bytes; 0 sets no limit. The result is the fastest that fits both.
  int64_t sramBudget = 0;
  int64_t flashBudget = 0;
  /// Those that will be emitted. The budgets hold for each, and Vela is asked
  /// for what their runtime takes.
  std::vector<std::string> formats;
  /// Fills the manifest's `layers` and `timeline`, which a report shows.
  bool profileLayers = false;
  /// Gives 16 bits to as few tensors as take each output to this SQNR.
  std::optional<double> minSqnrDb;
};

/// Loads `source` unless it is loaded. On failure, `messages`
/// holds at least one error. Each pass that ran is appended to `passes`, if
/// given.
FailureOr<CompiledModel> compile(LoadedModel &source,
                                 const CompileSpec &request,
                                 const CompileOptions &options,
                                 Messages &messages,
                                 std::vector<PassRecord> *passes = nullptr);

/// `spec` with the rules that `compile` would add to it. Its goal must not be
/// one that needs Vela.
FailureOr<CompileSpec> chooseQuantization(const OwnedModule &source,
                                          const CompileSpec &spec,
                                          Messages &messages);

/// The passes that `compile` would start with, as a string for
/// `--pass-pipeline`. Without a model, they are those for a `.pt2`.
FailureOr<std::string> getPipeline(StringRef modelPath,
                                   const ImportOptions &options,
                                   const CompileSpec &spec, Messages &messages);

} // namespace mlir::armedge

#endif // ARMEDGE_DRIVER_COMPILE_H
