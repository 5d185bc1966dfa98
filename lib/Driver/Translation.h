// Takes a model as far as its TOSA files.

#ifndef ARMEDGE_DRIVER_TRANSLATION_H
#define ARMEDGE_DRIVER_TRANSLATION_H

#include "armedge/Artifact/CompiledModel.h"
#include "armedge/Pipelines/Pipelines.h"

namespace mlir::armedge {

struct TranslationHooks {
  /// Follows each stage that has passes to run. Before those it is called with
  /// `Stage::Imported`.
  function_ref<LogicalResult(Stage)> afterStage;
  /// Sees each region beside its TOSA file, and with run-time weights beside
  /// its stand-in.
  function_ref<void(func::FuncOp, std::shared_ptr<const std::string>,
                    func::FuncOp)>
      onRegion;
  /// Each pass that ran is appended.
  std::vector<PassRecord> *passes = nullptr;
};

/// Gives `model` its boundary, its program and its regions, and uses `ir` up.
LogicalResult translate(OwnedModule &ir, const CompileSpec &spec,
                        CompiledModel &model, Messages &messages,
                        const TranslationHooks &hooks);

} // namespace mlir::armedge

#endif // ARMEDGE_DRIVER_TRANSLATION_H
