#include "Stages.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Ops.h"
#include "armedge/Support/Target.h"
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

/// `armedge-calibrate` stands for its three passes, of which a quick
/// calibration leaves out the last.
static StringRef resolveAnchor(const PassInsertion &insertion, bool isQuick) {
  StringRef anchor = insertion.anchor;
  if (anchor == "armedge-calibrate")
    anchor = insertion.side == PassInsertion::Side::Before
                 ? "armedge-choose-ranges"
                 : "armedge-correct-bias";
  return isQuick && anchor == "armedge-correct-bias" ? "armedge-round-weights"
                                                     : anchor;
}

/// `entries` holds the text of each of `passes`, and of what joins it.
static Error insertPasses(const PassList &passes,
                          ArrayRef<PassInsertion> insertions, bool isQuick,
                          MutableArrayRef<std::string> entries) {
  std::vector<std::string> names, before(passes.size());
  for (const PassCall &pass : passes)
    names.push_back(pass.getName().str());
  for (const PassInsertion &insertion : insertions) {
    size_t index =
        llvm::find(names, resolveAnchor(insertion, isQuick)) - names.begin();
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

/// The text of each pass.
static Expected<std::vector<std::string>> printEach(const CompileSpec &spec,
                                                    const PassList &passes) {
  if (!spec.target.empty())
    if (Error error = findTarget(spec.target).takeError())
      return error;
  if (Error error = spec.parseRuleFlags().takeError())
    return error;
  std::vector<std::string> entries;
  for (const PassCall &pass : passes)
    if (Error error = pass.print().moveInto(entries.emplace_back()))
      return error;
  return entries;
}

Expected<std::string> printPasses(const CompileSpec &spec,
                                  const PassList &passes) {
  Expected<std::vector<std::string>> entries = printEach(spec, passes);
  if (!entries)
    return entries.takeError();
  return llvm::join(*entries, ",");
}

static std::string onModule(const std::string &passes) {
  return "builtin.module(" + passes + ")";
}

Expected<Pipeline> Pipeline::build(const CompileSpec &spec, Stage start,
                                   SearchOptions search) {
  bool isNhwc = spec.ioLayout == IoLayout::Nhwc;
  // To TOSA from another tool, --io-type adds the scales.
  if ((start >= Stage::Outlined && isNhwc) ||
      (start == Stage::Outlined && !spec.ioTypes.empty()))
    return makeError("the inputs and outputs of a model that is outlined or in "
                     "TOSA are settled; leave out {0}",
                     isNhwc ? "--io-layout" : "--io-type");
  if (start >= Stage::Quantized && spec.takesPixels())
    return makeError("the inputs of a model that is quantized or in TOSA are "
                     "settled; leave out --input-mean and --input-std");
  PassList passes;
  std::vector<Stage> stages;
  for (Stage stage : listStages(Stage::Prepared, Stage::Lowered)) {
    llvm::append_range(passes, getStagePasses(stage, spec, start, search));
    stages.resize(passes.size(), stage);
  }
  Expected<std::vector<std::string>> entries = printEach(spec, passes);
  if (!entries)
    return entries.takeError();
  registerPasses();
  if (Error error = insertPasses(passes, spec.insertions,
                                 search.quickSamples > 0, *entries))
    return error;
  Pipeline pipeline;
  for (auto [stage, text] : llvm::zip_equal(stages, *entries))
    pipeline.steps.emplace_back(stage, std::move(text));
  if (Error error = checkPassOrder(getPassNames(pipeline.str())))
    return error;
  return pipeline;
}

std::string Pipeline::str() const {
  return onModule(llvm::join(llvm::make_second_range(steps), ","));
}

bool Pipeline::has(Stage stage) const {
  return llvm::is_contained(llvm::make_first_range(steps), stage);
}

LogicalResult Pipeline::run(OwnedModule &model, Stage first, Stage last,
                            std::vector<PassRecord> *records) const {
  for (const auto &[stage, text] : steps) {
    if (stage < first || stage > last)
      continue;
    if (failed(runPipeline(*model.module, onModule(text), records)))
      return failure();
    model.releaseUnusedWeights();
  }
  return success();
}

static Expected<std::string> printOnModule(const CompileSpec &spec,
                                           const PassList &passes) {
  Expected<std::string> text = printPasses(spec, passes);
  if (!text)
    return text.takeError();
  return onModule(*text);
}

Expected<std::string> buildReferencePipeline(const CompileSpec &spec) {
  return printOnModule(spec, getReferencePasses(spec));
}

Expected<std::string> buildCleanUpPipeline(const CompileSpec &spec) {
  return printOnModule(spec, getFirstPasses(spec, /*forTraining=*/false));
}

Expected<std::string> buildBandPipeline(const CompileSpec &spec, int64_t sram) {
  return printOnModule(spec, getBandPasses(spec, sram));
}

} // namespace mlir::armedge
