#include "armedge/Driver/Compile.h"
#include "Compilation.h"
#include "Head.h"
#include "Verdict.h"
#include "armedge/Dialect/Ops.h"
#include "armedge/Dialect/RuntimeWeights.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Export/Emit.h"
#include "armedge/Support/TextFile.h"
#include "armedge/Tuning/ChooseAlternatives.h"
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
        {"--runtime-weights",
         spec.runtimeWeights && !gainsByRuntimeWeights(target)},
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
  session.budget.wantsFewestCycles = spec.goal == Goal::Cycles;
  if (target->isEthosU()) {
    session.job = {.systemConfig = spec.systemConfig,
                   .memoryMode = spec.memoryMode,
                   .extraFlags = options.velaFlags,
                   .wantsProfile = options.profileLayers};
    session.job.separatesIo = llvm::is_contained(options.formats, kLinuxPte);
    if (session.job.separatesIo)
      llvm::append_values(session.job.extraFlags, "--separate-io-regions",
                          "--cop-format=COP2");
    std::optional<IniFile> file = options.boardFile;
    if (!options.velaConfig.empty())
      if (Error error = IniFile::read(options.velaConfig).moveInto(file))
        return error;
    return session.open(*target, file, options.vela, messages);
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
      model.getFiles().contains(CompiledModel::kRulesFile) ||
      !CompiledModel::isOwnFile(path))
    return Error::success();
  Expected<std::string> text = readTextFile(path, "the rule file");
  if (text)
    model.addFile(CompiledModel::kRulesFile, std::move(*text));
  return text.takeError();
}

namespace {
/// The plain compile starts at once, so that Vela works while it is judged.
/// Where it is good, it is the result.
class Driver {
public:
  Driver(const OwnedModule &source, const CompileSpec &spec,
         const CompileOptions &options, const VelaSession &session,
         Messages &messages, bool recordsPasses = false)
      : source(source), spec(spec), options(options), session(session),
        messages(messages), recordsPasses(recordsPasses) {}

  /// Returns the choices, the best first.
  FailureOr<std::vector<RecipeChoice>> choose() {
    if (failed(start(getPlainSpec(spec))))
      return messages.fail(current->messages);
    bool hasFloat =
        current->model.getFiles().contains(CompiledModel::kFloatFile);
    if (options.minSqnrDb && !hasFloat)
      return messages.check(
          makeError("--min-sqnr needs a float model to compare with, but this "
                    "one came quantized"));
    if (!hasFloat || spec.calibration.empty())
      return std::vector<RecipeChoice>{{getPlainSpec(spec)}};
    CompiledModel reference = current->model;
    if (std::optional<OwnedModule> found = findHead(source, spec))
      reference.addFile(CompiledModel::kFloatFile,
                        writeBytecode(*head.emplace(std::move(*found)).module));
    const OwnedModule &judged = head ? *head : source;
    if (failed(messages.check(
            CrossValidation::create(judged, spec, reference,
                                    /*isThorough=*/options.minSqnrDb ||
                                        spec.goal == Goal::Accuracy)
                .moveInto(validation))))
      return failure();
    validation->judgesHead = head.has_value();
    return chooseRecipe(judged, spec, options.minSqnrDb, session,
                        {std::bind_front(&CrossValidation::run, &*validation),
                         validation->getWork()},
                        messages);
  }

  /// Leaves the result, or the reason why there is none, in `current`.
  LogicalResult build(ArrayRef<RecipeChoice> choices) {
    bool isPlain = choices.front().steps.empty();
    int64_t plainCycles = isPlain ? 0 : current->waitForCycles();
    LogicalResult result =
        buildWithinBudget(choices.front(), /*isStarted=*/isPlain);
    // 16 bits that nobody asked for must not break a budget that 8 bits meet.
    if (failed(result) && current->isOverBudget && choices.size() > 1)
      result = buildWithinBudget(choices[1], /*isStarted=*/false);
    if (std::optional<Remedies> &remedies = current->model.manifest.remedies)
      remedies->plainCycles = plainCycles;
    return result;
  }

  std::optional<Compilation> current;

private:
  LogicalResult start(const CompileSpec &chosen) {
    return current.emplace(source.clone(), chosen, options, session)
        .start(recordsPasses);
  }

  LogicalResult finish(const RecipeChoice &choice) {
    if (validation &&
        failed(passVerdict(choice, *validation, current->getCalibrated(),
                           current->model, current->messages)))
      return failure();
    return current->finish();
  }

  /// Speed that nobody asked for must not break a budget. Only a compile tells
  /// whether it does.
  LogicalResult buildWithinBudget(RecipeChoice choice, bool isStarted) {
    if (options.sramBudget > 0) {
      if (!isStarted && failed(start(choice.spec)))
        return failure();
      choice.spec.sparesSram = current->isShortOfSram();
      isStarted = !choice.spec.sparesSram;
    }
    LogicalResult result = buildTuned(choice, isStarted);
    bool countsWeights =
        options.flashBudget > 0 || session.job.keepsWeightsInSram;
    if (succeeded(result) || !current->isOverBudget ||
        (choice.spec.sparesSram && !countsWeights))
      return result;
    choice.spec.sparesSram = true;
    choice.spec.sparesWeights = countsWeights;
    return buildTuned(choice, /*isStarted=*/false);
  }

  LogicalResult buildTuned(const RecipeChoice &choice, bool isStarted) {
    CompileSpec tuned = choice.spec;
    if (spec.isTuned() && failed(current->messages.check(
                              chooseAlternatives(source, tuned, session)
                                  .moveInto(tuned.alternatives))))
      return failure();
    if (tuned.alternatives != choice.spec.alternatives) {
      if (succeeded(start(tuned)) && succeeded(finish(choice)))
        return success();
      // A search judges alternatives by their cost alone. Where Vela
      // miscompiles those that it chose, or they leave an emitted form no room,
      // the plain lowering may still do.
      if (!current->isMiscompiled && !current->isOverBudget)
        return failure();
      isStarted = false;
    }
    return !isStarted && failed(start(choice.spec)) ? failure()
                                                    : finish(choice);
  }

  const OwnedModule &source;
  const CompileSpec &spec;
  const CompileOptions &options;
  const VelaSession &session;
  Messages &messages;
  bool recordsPasses;
  std::optional<OwnedModule> head;
  std::optional<CrossValidation> validation;
};
} // namespace

/// Where loading moves the boundary it also pins the shapes, which may name
/// inputs that are then gone.
static CompileSpec fitToImport(CompileSpec spec, const ImportOptions &options) {
  if (options.movesBoundary())
    spec.inputShapes.clear();
  return spec;
}

FailureOr<CompiledModel> compile(LoadedModel &source,
                                 const CompileSpec &request,
                                 const CompileOptions &options,
                                 Messages &messages,
                                 std::vector<PassRecord> *passes) {
  CompileSpec spec = fitToImport(request, source.getOptions());
  // Vela starts first, so that it loads while the model does.
  VelaSession session;
  if (failed(messages.check(openSession(session, spec, options, messages))) ||
      failed(source.load(messages)) ||
      failed(checkHasWeights(*source.module, messages)))
    return failure();
  if (options.minSqnrDb && spec.calibration.empty())
    return messages.check(makeError(
        "--min-sqnr measures on samples; pass some with --calibration"));

  Driver driver(source, spec, options, session, messages, passes != nullptr);
  FailureOr<std::vector<RecipeChoice>> choices = driver.choose();
  LogicalResult result = failed(choices) ? failure() : driver.build(*choices);
  if (passes)
    llvm::append_range(*passes, driver.current->passes);
  if (failed(choices))
    return failure();
  messages.append(driver.current->messages);
  CompiledModel &model = driver.current->model;
  if (failed(result) || failed(messages.check(source.checkFileUnchanged())) ||
      failed(messages.check(keepRuleFile(spec.quantConfig, model))))
    return failure();
  return std::move(model);
}

FailureOr<CompileSpec> chooseQuantization(const OwnedModule &source,
                                          const CompileSpec &spec,
                                          Messages &messages) {
  if (failed(messages.check(findTarget(spec.target).takeError())))
    return failure();
  CompileOptions options;
  VelaSession noVela;
  FailureOr<std::vector<RecipeChoice>> choices =
      Driver(source, spec, options, noVela, messages).choose();
  if (failed(choices))
    return failure();
  return choices->front().spec;
}

FailureOr<std::string> getPipeline(StringRef modelPath,
                                   const ImportOptions &options,
                                   const CompileSpec &spec,
                                   Messages &messages) {
  LoadedModel source(modelPath, options);
  if (!modelPath.empty() && failed(source.load(messages)))
    return failure();
  Stage start = source.module ? getStage(*source.module) : Stage::Imported;
  Pipeline pipeline;
  if (failed(messages.check(Pipeline::build(fitToImport(spec, options), start)
                                .moveInto(pipeline))))
    return failure();
  return pipeline.str();
}

} // namespace mlir::armedge
