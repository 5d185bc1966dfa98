// Derives the passes of a compile from its spec, and runs them.

#ifndef ARMEDGE_PIPELINES_PIPELINES_H
#define ARMEDGE_PIPELINES_PIPELINES_H

#include "armedge/Pipelines/CompileSpec.h"
#include "armedge/Pipelines/Registration.h"
#include "armedge/Support/Error.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::armedge {

/// How far a module has come.
enum class Stage { Imported, Annotated, Quantized, Outlined, Lowered };

Stage getStage(ModuleOp module);

/// The passes that take a module from `stage` to validated TOSA, as a string
/// for `--pass-pipeline`. Fails if the spec is unsound, or if the passes that
/// the user inserts break the order.
Expected<std::string> buildPipeline(const CompileSpec &spec,
                                    Stage stage = Stage::Imported);

/// The passes that only make an imported module ready for the evaluator: they
/// report unknown operators and pin dynamic shapes.
Expected<std::string> buildReferencePipeline(const CompileSpec &spec);

/// The passes that prepare and annotate an imported module for training.
Expected<std::string> buildTrainingPipeline(const CompileSpec &spec);

/// Takes a module that is not yet quantized as far as a quick calibration,
/// which leaves weights and biases exact.
Expected<std::string> buildAnalysisPipeline(const CompileSpec &spec,
                                            Stage stage);

/// The passes of `buildPipeline` that precede the lowering. A rough one
/// calibrates just enough for the cost of the result to be right.
Expected<std::string> buildDraftPipeline(const CompileSpec &spec, Stage stage,
                                         bool isRough);

/// The others, which also list the alternatives that they come across.
Expected<std::string> buildLoweringPipeline(const CompileSpec &spec);

struct PassRecord {
  std::string name;
  bool changed;
  double seconds;
};

/// Runs such a string. Problems are emitted as diagnostics. Each pass that ran
/// is appended to `records`, if that is given.
LogicalResult runPipeline(ModuleOp module, StringRef pipeline,
                          std::vector<PassRecord> *records = nullptr);

} // namespace mlir::armedge

#endif // ARMEDGE_PIPELINES_PIPELINES_H
