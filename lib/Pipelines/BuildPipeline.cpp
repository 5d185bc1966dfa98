#include "Stages.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Ops.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

static Stage getStageShownBy(Operation *op) {
  if (isa_and_present<tosa::TosaDialect>(op->getDialect()))
    return Stage::Lowered;
  if (isa<func::FuncOp>(op) && op->hasAttr(kRegionMark))
    return Stage::Outlined;
  if (isa<ObserveOp>(op))
    return Stage::Annotated;
  // An export that PT2E has quantized still computes on floats.
  auto role = dyn_cast<QuantRoleInterface>(op);
  bool computes = role && role.getQuantRole() != QuantRole::None;
  if (computes && llvm::any_of(op->getOperandTypes(), isQuantizedTensor))
    return Stage::Quantized;
  return Stage::Imported;
}

Stage getStage(ModuleOp module) {
  Stage stage = Stage::Imported;
  module.walk(
      [&](Operation *op) { stage = std::max(stage, getStageShownBy(op)); });
  return stage;
}

/// Fails if the user's text names no pass, but nearly one of `known`.
static Error checkSpelling(StringRef passes, ArrayRef<std::string> known) {
  for (const std::string &name : getPassNames(passes))
    if (!name.empty() && !PassInfo::lookup(name) &&
        !PassPipelineInfo::lookup(name))
      if (auto nearest = findNearestNames(name, known, 1); !nearest.empty())
        return makeError(
            "there is no pass '{0}' to insert; did you mean '{1}'?", name,
            nearest[0]);
  return Error::success();
}

/// The user's passes as MLIR prints them, with named pipelines spelled out.
static Expected<std::string> expand(const PassInsertion &insertion) {
  OpPassManager manager(ModuleOp::getOperationName(),
                        OpPassManager::Nesting::Implicit);
  std::string text;
  llvm::raw_string_ostream stream(text);
  if (failed(parsePassPipeline(insertion.passes, manager, stream)) ||
      manager.empty()) {
    StringRef reason =
        StringRef(text).split("error: ").second.split('\n').first;
    return makeError("cannot insert '{0}': {1}; `armedge-opt --help` lists the "
                     "passes and their options",
                     insertion.passes, reason.empty() ? "no pass" : reason);
  }
  llvm::interleave(
      manager.getPasses(), stream,
      [&](Pass &pass) { pass.printAsTextualPipeline(stream); }, ",");
  return text;
}

/// `entries` holds the text of each of `passes`, and of what joins it.
static Error insertPasses(const PassList &passes,
                          ArrayRef<PassInsertion> insertions,
                          MutableArrayRef<std::string> entries) {
  std::vector<std::string> names, before(passes.size());
  for (const PassCall &pass : passes)
    names.push_back(pass.getName().str());
  for (const PassInsertion &insertion : insertions) {
    size_t index = llvm::find(names, insertion.anchor) - names.begin();
    if (index == names.size()) {
      auto nearest = findNearestNames(insertion.anchor, names, 1);
      return makeError("this compile runs no pass '{0}'; {1}", insertion.anchor,
                       nearest.empty() ? "--print-pipeline lists its passes"
                                       : "did you mean '" + nearest[0] + "'?");
    }
    if (Error error = checkSpelling(insertion.passes, names))
      return error;
    Expected<std::string> text = expand(insertion);
    if (!text)
      return text.takeError();
    if (insertion.side == PassInsertion::Side::Before)
      before[index] += *text + ",";
    else
      entries[index] += "," + *text;
  }
  for (auto [entry, prefix] : llvm::zip_equal(entries, before))
    entry.insert(0, prefix);
  return Error::success();
}

Expected<std::string> printPasses(const PassList &passes,
                                  ArrayRef<PassInsertion> insertions) {
  std::vector<std::string> entries;
  for (const PassCall &pass : passes)
    if (Error error = pass.print().moveInto(entries.emplace_back()))
      return error;
  if (Error error = insertPasses(passes, insertions, entries))
    return error;
  std::string text = llvm::join(entries, ",");
  if (Error error = checkPassOrder(getPassNames(text)))
    return error;
  return text;
}

static Expected<std::string> printOnModule(const CompileSpec &spec,
                                           const PassList &passes,
                                           ArrayRef<PassInsertion> insertions) {
  if (Error error = checkSpec(spec))
    return error;
  Expected<std::string> text = printPasses(passes, insertions);
  if (!text)
    return text.takeError();
  return "builtin.module(" + *text + ")";
}

Expected<std::string> buildPipeline(const CompileSpec &spec, Stage stage) {
  bool isNhwc = StringRef(spec.ioLayout).equals_insensitive("nhwc");
  if (stage >= Stage::Outlined && (isNhwc || !spec.ioTypes.empty()))
    return makeError("the inputs and outputs of a model that is outlined or in "
                     "TOSA are settled; leave out {0}",
                     isNhwc ? "--io-layout" : "--io-type");
  return printOnModule(spec, getRemainingPasses(spec, stage), spec.insertions);
}

Expected<std::string> buildTrainingPipeline(const CompileSpec &spec) {
  PassList passes = getPreparePasses(spec, /*forTraining=*/true);
  passes.emplace_back("armedge-fold-sliced-concats");
  passes.emplace_back("armedge-annotate");
  passes.emplace_back("armedge-share-qspecs");
  return printOnModule(spec, passes, {});
}

/// For some of a compile's passes, with what the user inserts at those.
static Expected<std::string> printPart(const CompileSpec &spec,
                                       const PassList &passes) {
  std::vector<PassInsertion> insertions;
  for (const PassInsertion &insertion : spec.insertions)
    if (llvm::is_contained(
            llvm::map_range(passes, std::mem_fn(&PassCall::getName)),
            insertion.anchor))
      insertions.push_back(insertion);
  return printOnModule(spec, passes, insertions);
}

static PassCall calibrateQuickly(const CompileSpec &spec, int maxSamples) {
  return PassCall("armedge-calibrate")
      .with("samples", spec.calibration)
      .with("observer", spec.observer)
      .with("max-samples", std::to_string(maxSamples))
      .with("correct-bias", std::string("false"));
}

Expected<std::string> buildAnalysisPipeline(const CompileSpec &spec,
                                            Stage stage) {
  PassList passes;
  for (const PassCall &pass : getRemainingPasses(spec, stage)) {
    if (pass.getName() == "armedge-calibrate") {
      passes.push_back(calibrateQuickly(spec, 32));
      break;
    }
    passes.push_back(pass);
  }
  return printPart(spec, passes);
}

Expected<std::string> buildDraftPipeline(const CompileSpec &spec, Stage stage,
                                         bool isRough) {
  PassList passes;
  for (const PassCall &pass : getRemainingPasses(spec, stage)) {
    if (pass.getName() == "armedge-lower-to-tosa")
      break;
    bool isQuick = isRough && pass.getName() == "armedge-calibrate";
    passes.push_back(isQuick ? calibrateQuickly(spec, 2) : pass);
  }
  return printPart(spec, passes);
}

Expected<std::string> buildLoweringPipeline(const CompileSpec &spec) {
  PassList passes = getLowerPasses(spec);
  passes.front().withFlag("list-alternatives");
  return printPart(spec, passes);
}

Expected<std::string> buildReferencePipeline(const CompileSpec &spec) {
  return printOnModule(spec, getReferencePasses(spec), {});
}

} // namespace mlir::armedge
