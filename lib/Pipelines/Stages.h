// Which passes make up each stage of a compile.

#ifndef ARMEDGE_PIPELINES_STAGES_H
#define ARMEDGE_PIPELINES_STAGES_H

#include "PassList.h"
#include "armedge/Pipelines/Pipelines.h"

namespace mlir::armedge {

/// The passes of `stage` that a module needs if it came at `start`.
PassList getStagePasses(Stage stage, const CompileSpec &spec,
                        Stage start = Stage::Imported,
                        SearchOptions search = {});

/// With `forTraining`, trainable parameters and dynamic shapes stay.
PassList getPreparePasses(const CompileSpec &spec, bool forTraining);

/// The passes that make an imported module ready for the evaluator.
PassList getReferencePasses(const CompileSpec &spec);
/// How the stage `Prepared` begins, ahead of the rules.
PassList getFirstPasses(const CompileSpec &spec, bool forTraining);

PassList getBandPasses(const CompileSpec &spec, int64_t sram);

/// Separates the passes by commas. Fails if the spec is unsound.
Expected<std::string> printPasses(const CompileSpec &spec,
                                  const PassList &passes);

/// Fails if some pass comes after one that must run later.
Error checkPassOrder(ArrayRef<std::string> names);

/// `armedge-prepare`, `armedge-quantize` and `armedge-to-tosa`.
void registerNamedPipelines();

} // namespace mlir::armedge

#endif // ARMEDGE_PIPELINES_STAGES_H
