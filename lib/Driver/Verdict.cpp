#include "Verdict.h"
#include "armedge/Measure/NoiseWarning.h"

namespace mlir::armedge {

static LogicalResult tellOfPoorOutputs(const RecipeChoice &choice,
                                       CrossValidation &validation,
                                       ModuleOp calibrated,
                                       const CompiledModel &model,
                                       Messages &messages) {
  static constexpr double kOverfitDb = 6;
  Accuracy fitted = choice.accuracy;
  if (validation.judgesHead)
    calibrated = nullptr;
  else if (fitted.isHeldOut &&
           failed(messages.check(
               validation.measureAsFitted(model).moveInto(fitted))))
    return failure();
  std::string remedy = choice.remedy;
  // The layers are traced on samples that fitted them, and so show nothing.
  if (fitted.getWorstDb() > choice.accuracy.getWorstDb() + kOverfitDb) {
    calibrated = nullptr;
    remedy = llvm::formatv("the samples give {0:f1} dB once they have been "
                           "calibrated on, so calibrate on more of them",
                           fitted.getWorstDb());
  }
  std::vector<std::string> texts = explainPoorOutputs(
      choice.accuracy, model.manifest.outputs, remedy, !choice.isCompilersOwn,
      calibrated, choice.spec.calibration);
  if (choice.isCompilersOwn && choice.accuracy.isLost() && fitted.isLost())
    return messages.check(makeError(
        "the quantized model gives only noise: {0}\n  note: a --scheme of your "
        "own compiles it all the same",
        llvm::join(texts, "\n  note: ")));
  for (std::string &text : texts)
    messages.warn(std::move(text));
  return success();
}

LogicalResult passVerdict(const RecipeChoice &choice,
                          CrossValidation &validation, ModuleOp calibrated,
                          CompiledModel &model, Messages &messages) {
  choice.accuracy.describe(model.manifest);
  if (!choice.steps.empty())
    model.manifest.remedies = {choice.steps,
                               std::round(10 * choice.plainDb) / 10};
  if (!choice.ruleFile.empty())
    model.addFile(CompiledModel::kRulesFile, choice.ruleFile);
  bool areAlike = false;
  if (failed(messages.check(validation.areSamplesAlike().moveInto(areAlike))))
    return failure();
  if (areAlike)
    messages.warn("the calibration samples are all alike, so other inputs may "
                  "be clipped; calibrate on varied, real data");
  for (const std::string &warning : choice.warnings)
    messages.warn(warning);
  if (choice.remedy.empty())
    return success();
  return tellOfPoorOutputs(choice, validation, calibrated, model, messages);
}

} // namespace mlir::armedge
