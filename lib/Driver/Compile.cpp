#include "armedge/Driver/Compile.h"
#include "Compilation.h"
#include "armedge/Dialect/Ops.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Support/TextFile.h"
#include "armedge/Tuning/ChooseAlternatives.h"
#include "armedge/Tuning/ChoosePrecision.h"
#include "llvm/Support/Path.h"

namespace mlir::armedge {

static void warnOfIdleFlags(const CompileSpec &spec,
                            const CompileOptions &options, const Target &target,
                            Messages &messages) {
  bool noVela = !target.isEthosU(), noScales = !target.isQuantized();
  for (auto [flag, isIdle] :
       {std::pair{"--system-config", noVela && !spec.systemConfig.empty()},
        {"--memory-mode", noVela && !spec.memoryMode.empty()},
        {"--vela-config", noVela && !options.velaConfig.empty()},
        {"--vela-flag", noVela && !options.velaFlags.empty()},
        {"--scheme", noScales && !spec.scheme.empty()},
        {"--quant-config", noScales && !spec.quantConfig.empty()},
        {"--quant-rule", noScales && !spec.quantRules.empty()}})
    if (isIdle)
      messages.warn(llvm::formatv("{0} has no effect for {1}; leave it out",
                                  flag, target.name));
}

/// Leaves `session` without a Vela for a target that stops at TOSA.
static Error openSession(VelaSession &session, const CompileSpec &spec,
                         const CompileOptions &options, Messages &messages) {
  Expected<const Target &> target = findTarget(spec.target);
  if (!target)
    return target.takeError();
  warnOfIdleFlags(spec, options, *target, messages);
  session.budget = {options.sramBudget, options.flashBudget,
                    spec.goal == Goal::Sram};
  if (target->isEthosU()) {
    session.job = {.systemConfig = spec.systemConfig,
                   .memoryMode = spec.memoryMode,
                   .extraFlags = options.velaFlags,
                   .wantsProfile = options.profileLayers};
    return session.open(*target, options.velaConfig, options.vela, messages);
  }
  if (!session.budget.isSet() && !spec.isTuned())
    return Error::success();
  return makeError(
      "{0} needs an Ethos-U target, but {1} stops at the TOSA file",
      session.budget.isSet() ? "a memory budget"
                             : "--optimize " + getGoalName(spec.goal).str(),
      target->name);
}

/// MLIR may be printed without its weights, which passes can do without.
static LogicalResult checkHasWeights(ModuleOp module, Messages &messages) {
  ScopedDiagnosticHandler handler =
      collectDiagnostics(module.getContext(), messages);
  WalkResult result = module.walk([](ParameterOp op) -> WalkResult {
    if (isStored(op))
      return WalkResult::advance();
    return emitError(op.getLoc())
           << "'" << op.getName()
           << "' has no data; write the MLIR again, with nothing elided";
  });
  return failure(result.wasInterrupted());
}

/// The rules of an earlier result would go when this one replaces it. Once
/// edited they are the user's, and stay without being part of the result.
static Error keepRuleFile(StringRef path, CompiledModel &model) {
  if (llvm::sys::path::filename(path) != CompiledModel::kRulesFile ||
      !CompiledModel::isOwnFile(path))
    return Error::success();
  Expected<std::string> text = readTextFile(path, "the rule file");
  if (text)
    model.addFile(CompiledModel::kRulesFile, std::move(*text));
  return text.takeError();
}

/// A search judges alternatives by their cost alone. Where Vela miscompiles
/// those that it chose, the plain lowering may still be right.
static FailureOr<CompiledModel>
compileAsChosen(OwnedModule &source, CompileSpec spec,
                const CompileOptions &options, const VelaSession &session,
                Messages &messages, std::vector<PassRecord> *passes) {
  if (spec.isTuned() && !spec.alternatives.empty()) {
    Messages before = messages;
    OwnedModule copy = source.clone();
    Compilation first(copy, spec, options, session, messages);
    FailureOr<CompiledModel> model = first.run(passes);
    if (!first.isMiscompiled)
      return model;
    messages = std::move(before);
    spec.alternatives.clear();
    if (passes)
      passes->clear();
  }
  return Compilation(source, spec, options, session, messages).run(passes);
}

FailureOr<CompiledModel> compile(LoadedModel &source, const CompileSpec &spec,
                                 const CompileOptions &options,
                                 Messages &messages,
                                 std::vector<PassRecord> *passes) {
  // Vela starts first, so that it loads while the model does.
  VelaSession session;
  if (failed(messages.check(openSession(session, spec, options, messages))) ||
      failed(source.load(messages)) ||
      failed(checkHasWeights(*source.module, messages)))
    return failure();
  auto runTrial = [&](const CompileSpec &trial, Messages &own) {
    OwnedModule copy = source.clone();
    return Compilation(copy, trial, {}, {}, own).runTrial();
  };
  FailureOr<PrecisionChoice> choice = PrecisionChoice{spec};
  if (options.minSqnrDb)
    choice = choosePrecision(source, spec, *options.minSqnrDb, session,
                             runTrial, messages);
  if (failed(choice))
    return failure();
  if (spec.isTuned() &&
      failed(messages.check(chooseAlternatives(source, choice->spec, session)
                                .moveInto(choice->spec.alternatives))))
    return failure();
  FailureOr<CompiledModel> model =
      compileAsChosen(source, choice->spec, options, session, messages, passes);
  if (failed(model) || failed(messages.check(source.checkFileUnchanged())))
    return failure();
  if (failed(messages.check(keepRuleFile(spec.quantConfig, *model))))
    return failure();
  if (options.minSqnrDb) {
    warnOfWidenedPorts(*choice, model->manifest, messages);
    model->addFile(CompiledModel::kRulesFile, std::move(choice->ruleFile));
  }
  return model;
}

FailureOr<std::string> getPipeline(StringRef modelPath, const CompileSpec &spec,
                                   Messages &messages) {
  LoadedModel source(modelPath);
  if (!modelPath.empty() && failed(source.load(messages)))
    return failure();
  Stage start = source.module ? getStage(*source.module) : Stage::Imported;
  Pipeline pipeline;
  if (failed(messages.check(Pipeline::build(spec, start).moveInto(pipeline))))
    return failure();
  return pipeline.str();
}

} // namespace mlir::armedge
