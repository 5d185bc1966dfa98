// Derives the passes of a compile from its spec, and runs them.

#ifndef ARMEDGE_PIPELINES_PIPELINES_H
#define ARMEDGE_PIPELINES_PIPELINES_H

#include "armedge/Execution/Context.h"
#include "armedge/Pipelines/CompileSpec.h"
#include "armedge/Pipelines/Registration.h"
#include "llvm/ADT/Sequence.h"

namespace mlir::armedge {

/// The stages of a compile, in order. Each is named for the module that it
/// leaves.
enum class Stage {
  Imported,
  /// The float graph is clean, static and legal for the target.
  Prepared,
  /// Observers stand where tensors will round.
  Annotated,
  /// Activations have their types, but weights and biases are still exact.
  Calibrated,
  Quantized,
  /// Inputs and outputs have the types and the layout of the device.
  Shaped,
  /// Each NPU region is a function.
  Outlined,
  /// The regions are validated TOSA.
  Lowered,
};

inline auto listStages(Stage first, Stage last) {
  return llvm::enum_seq_inclusive(first, last,
                                  llvm::force_iteration_on_noniterable_enum);
}

/// The stage from which a compile takes up `module`. This is never `Prepared`,
/// `Calibrated` or `Shaped`, since their passes can run again.
Stage getStage(ModuleOp module);

struct PassRecord {
  std::string name;
  bool changed;
  double seconds;
};

/// How a search's pipeline differs from that of the compile.
struct SearchOptions {
  /// Above 0, calibration takes only so many samples, and rounds plainly.
  int quickSamples = 0;
  /// Has the lowering list the alternatives that it comes across.
  bool listsAlternatives = false;
  /// Has the lowering build what Vela gets for products with run-time weights.
  bool buildsStandIns = false;
};

/// The passes that take a module to validated TOSA, by stage.
class Pipeline {
public:
  /// Fails if the spec is unsound, or if the passes that the user inserts break
  /// the order.
  static Expected<Pipeline> build(const CompileSpec &spec,
                                  Stage start = Stage::Imported,
                                  SearchOptions search = {});

  /// As a string for `--pass-pipeline`.
  std::string str() const;

  bool has(Stage stage) const;

  /// Runs the stages from `first` through `last`, and frees each weight that a
  /// pass replaces. Problems are emitted as diagnostics. Each pass that ran is
  /// appended to `records`, if that is given.
  LogicalResult run(OwnedModule &model, Stage first, Stage last,
                    std::vector<PassRecord> *records = nullptr) const;

private:
  /// The text of each pass, with what the user inserts at it.
  std::vector<std::pair<Stage, std::string>> steps;
};

/// The passes that only make an imported module ready for the evaluator: they
/// report unknown operators and pin dynamic shapes.
Expected<std::string> buildReferencePipeline(const CompileSpec &spec);

/// The first passes of a compile, which leave all that rules can select.
Expected<std::string> buildCleanUpPipeline(const CompileSpec &spec);

/// The passes that cut the finished TOSA of a region into bands, for `sram`
/// bytes, and make it fit for Vela again.
Expected<std::string> buildBandPipeline(const CompileSpec &spec, int64_t sram);

/// Runs a string for `--pass-pipeline`, with `records` as in `Pipeline::run`.
LogicalResult runPipeline(ModuleOp module, StringRef pipeline,
                          std::vector<PassRecord> *records = nullptr);

} // namespace mlir::armedge

#endif // ARMEDGE_PIPELINES_PIPELINES_H
