// Which passes make up each stage of a compile.

#ifndef ARMEDGE_PIPELINES_STAGES_H
#define ARMEDGE_PIPELINES_STAGES_H

#include "PassList.h"
#include "armedge/Pipelines/Pipelines.h"

namespace mlir::armedge {

/// With `forTraining`, trainable parameters and dynamic shapes stay.
PassList getPreparePasses(const CompileSpec &spec, bool forTraining = false);
PassList getQuantizePasses(const CompileSpec &spec);
PassList getLowerPasses(const CompileSpec &spec);
PassList getToTosaPasses(const CompileSpec &spec);

/// Those that make an imported module ready for the evaluator.
PassList getReferencePasses(const CompileSpec &spec);

/// All that a module at `stage` still needs.
PassList getRemainingPasses(const CompileSpec &spec, Stage stage);

/// Separated by commas. Fails if `insertions` break the order.
Expected<std::string> printPasses(const PassList &passes,
                                  ArrayRef<PassInsertion> insertions = {});

/// Fails for a choice that no pass would be there to refuse.
Error checkSpec(const CompileSpec &spec);

/// Fails if some pass comes after one that must run later.
Error checkPassOrder(ArrayRef<std::string> names);

/// `armedge-prepare`, `armedge-quantize` and `armedge-to-tosa`.
void registerNamedPipelines();

} // namespace mlir::armedge

#endif // ARMEDGE_PIPELINES_STAGES_H
