#include "armedge/Driver/Compile.h"
#include "Compilation.h"
#include "armedge/Import/LoadModel.h"
#include "armedge/Support/TextFile.h"
#include "armedge/Tuning/ChooseAlternatives.h"
#include "armedge/Tuning/ChoosePrecision.h"
#include "llvm/Support/FileSystem.h"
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
                    spec.optimize == "sram"};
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
                             : "--optimize " + spec.optimize,
      target->name);
}

/// Differs once the file has been saved again.
static auto getStamp(StringRef path) {
  llvm::sys::fs::file_status status;
  std::ignore = llvm::sys::fs::status(path, status);
  return std::pair(status.getSize(), status.getLastModificationTime());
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
compileAsChosen(StringRef modelPath, CompileSpec spec,
                const CompileOptions &options, const VelaSession &session,
                Messages &messages, std::vector<PassRecord> *passes) {
  Messages before = messages;
  Compilation first(spec, options, session, messages);
  FailureOr<CompiledModel> model = first.run(modelPath, passes);
  if (!first.isMiscompiled || !spec.isTuned() || spec.alternatives.empty())
    return model;
  messages = std::move(before);
  spec.alternatives.clear();
  if (passes)
    passes->clear();
  return Compilation(spec, options, session, messages).run(modelPath, passes);
}

FailureOr<CompiledModel> compile(StringRef modelPath, const CompileSpec &spec,
                                 const CompileOptions &options,
                                 Messages &messages,
                                 std::vector<PassRecord> *passes) {
  VelaSession session;
  if (failed(messages.check(openSession(session, spec, options, messages))))
    return failure();
  registerPasses();
  auto stamp = getStamp(modelPath);
  FailureOr<PrecisionChoice> choice = PrecisionChoice{spec};
  if (options.minSqnrDb)
    choice = choosePrecision(
        modelPath, spec, *options.minSqnrDb, session,
        [&](const CompileSpec &trial, Messages &own) {
          return Compilation(trial, {}, {}, own).runTrial(modelPath);
        },
        messages);
  if (failed(choice))
    return failure();
  if (spec.isTuned() &&
      failed(messages.check(chooseAlternatives(modelPath, choice->spec, session)
                                .moveInto(choice->spec.alternatives))))
    return failure();
  FailureOr<CompiledModel> model = compileAsChosen(
      modelPath, choice->spec, options, session, messages, passes);
  if (failed(model))
    return failure();
  // Weights are mapped, and a search reads the file for each trial.
  if (getStamp(modelPath) != stamp)
    return messages.check(
        makeError("'{0}' changed while it was read; try again once it is saved",
                  modelPath));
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
  registerPasses();
  Stage stage = Stage::Imported;
  if (!modelPath.empty()) {
    std::unique_ptr<MLIRContext> context = createContext();
    ScopedDiagnosticHandler handler =
        collectDiagnostics(context.get(), messages);
    OwningOpRef<ModuleOp> module = loadModel(modelPath, context.get());
    if (!module)
      return failure();
    stage = getStage(*module);
  }
  std::string pipeline;
  if (failed(messages.check(buildPipeline(spec, stage).moveInto(pipeline))))
    return failure();
  return pipeline;
}

} // namespace mlir::armedge
