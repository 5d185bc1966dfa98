#include "armedge/Driver/PrepareTraining.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Driver/Compile.h"
#include "armedge/Execution/Simulation.h"
#include "armedge/Pipelines/TrainingPipelines.h"
#include "armedge/Quantization/DeployedCopy.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

static Expected<std::vector<Sample>> readFewSamples(func::FuncOp function,
                                                    StringRef path) {
  static constexpr size_t kCount = 8;
  Expected<std::unique_ptr<Samples>> samples = openSamples(function, path);
  if (!samples)
    return samples.takeError();
  std::vector<Sample> few;
  for (size_t index : chooseSamples((*samples)->size(), kCount,
                                    Signature(function).hasState())) {
    if (Error error = (*samples)->read(index).moveInto(few.emplace_back()))
      return error;
    // A sample may be a view of the file.
    for (HostTensor &input : few.back())
      input = input.clone();
  }
  return few;
}

/// Takes `copy` to where it is deployed, and runs `passes` on it.
static LogicalResult runDeployed(DeployedCopy &copy,
                                 const TrainingPipelines &pipelines,
                                 StringRef passes) {
  auto fold = [&](ModuleOp module) {
    return runPipeline(module, pipelines.foldNorms);
  };
  return failure(failed(runPipeline(copy.getModule(), pipelines.pin)) ||
                 failed(copy.foldNorms(fold)) ||
                 failed(runPipeline(copy.getModule(), passes)));
}

/// Has `passes` rewrite a deployed copy, and then does the same to `module`.
static LogicalResult rewriteAsDeployed(ModuleOp module,
                                       const TrainingPipelines &pipelines,
                                       StringRef passes) {
  DeployedCopy copy(module);
  return failure(failed(runDeployed(copy, pipelines, passes)) ||
                 failed(copy.carryRewrites()));
}

/// Gives `spec` the rules that a compile for accuracy would choose.
static LogicalResult addChosenRules(const OwnedModule &model, CompileSpec &spec,
                                    Messages &messages) {
  OwnedModule deployed = model.clone();
  setEvaluationMode(*deployed.module);
  CompileSpec wanted = spec;
  wanted.goal = Goal::Accuracy;
  wanted.quantReport = QuantReport::None;
  FailureOr<CompileSpec> chosen =
      chooseQuantization(deployed, wanted, messages);
  if (failed(chosen))
    return failure();

  CompileSpec added{
      .quantRules =
          ArrayRef(chosen->quantRules).drop_front(spec.quantRules.size())};
  spec.quantRules = chosen->quantRules;
  if (!added.quantRules.empty() && spec.quantReport != QuantReport::None)
    messages.add(
        {DiagnosticSeverity::Remark, "calibration chose these rules:\n  " +
                                         llvm::join(added.quantRules, "\n  ")});
  for (const Rule &rule : llvm::cantFail(added.parseRuleFlags()))
    if (rule.selector == Rule::Selector::Io && rule.scheme.activationBits > 8)
      messages.warn(llvm::formatv(
          "'{0}' will be int16, since 8 bits would lose the result; the "
          "firmware must expect that, or else add the rule 'io = int8'",
          llvm::join(rule.names, "', '")));
  return success();
}

/// What serves to round given weights has no place where they are trained.
static Error checkTrainable(const CompileSpec &spec) {
  Expected<std::vector<Rule>> rules = spec.readRules();
  if (!rules)
    return rules.takeError();
  for (const Rule &rule : *rules)
    if (rule.scheme.step > 0 || rule.scheme.rank > 0 ||
        (rule.selector == Rule::Selector::Outliers && rule.isStrong))
      return makeError("the rule '{0}' is only for quantizing after training; "
                       "train with fewer bits, such as a8w4, or with 'sparse'",
                       rule.str());
  return Error::success();
}

FailureOr<TrainingStart> prepareTraining(OwnedModule &model, CompileSpec spec,
                                         bool asFirst, Messages &messages) {
  bool calibrates = !spec.calibration.empty();
  if (failed(messages.check(checkTrainable(spec))) ||
      (calibrates && failed(addChosenRules(model, spec, messages))))
    return failure();
  TrainingPipelines pipelines;
  if (failed(
          messages.check(TrainingPipelines::build(spec).moveInto(pipelines))))
    return failure();
  ScopedDiagnosticHandler handler =
      collectDiagnostics(model.context.get(), messages);
  ModuleOp module = *model.module;
  auto rewrite = [&](StringRef passes) {
    return calibrates ? rewriteAsDeployed(module, pipelines, passes)
                      : success();
  };
  if (failed(runPipeline(module, asFirst ? pipelines.prepareAsFirst
                                         : pipelines.prepare)) ||
      failed(rewrite(pipelines.absorb)) ||
      failed(runPipeline(module, pipelines.merge)) ||
      failed(rewrite(pipelines.equalize)) ||
      failed(runPipeline(module, pipelines.annotate)))
    return failure();
  TrainingStart start;
  if (!calibrates)
    return start;

  DeployedCopy copy(module);
  if (failed(runDeployed(copy, pipelines, pipelines.calibrate)) ||
      failed(messages.check(
          readFewSamples(getEntryFunction(copy.getModule()), spec.calibration)
              .moveInto(start.samples))))
    return failure();
  start.types = copy.carryCalibration();
  return start;
}

} // namespace mlir::armedge
