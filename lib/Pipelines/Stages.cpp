#include "Stages.h"
#include "armedge/Support/Target.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

static void append(PassList &passes, const PassList &more) {
  llvm::append_range(passes, more);
}

static PassList getTargetPasses(const CompileSpec &spec) {
  if (spec.target.empty())
    return {};
  return {PassCall("armedge-set-target").with("target", spec.target)};
}

/// Where the spec names no target the IR does, and the passes find out.
static bool mayQuantize(const CompileSpec &spec) {
  Expected<const Target &> target = findTarget(spec.target);
  return llvm::errorToBool(target.takeError()) || target->isQuantized();
}

PassList getReferencePasses(const CompileSpec &spec) {
  return {"armedge-check-operators", PassCall("armedge-pin-shapes")
                                         .with("shapes", spec.inputShapes)
                                         .with("samples", spec.calibration)};
}

static PassCall foldConstants(bool forTraining) {
  return PassCall("armedge-fold-constants")
      .withFlag("preserve-trainable", forTraining);
}

static PassList getCleanUpPasses(bool forTraining) {
  return {"armedge-replace-sym-size", "armedge-remove-asserts",
          "armedge-to-device",
          // No later stage depends on where PyTorch kept an element.
          PassCall("armedge-remove-clones").withFlag("ignore-strides"),
          "armedge-remove-copies",
          PassCall("armedge-remove-noops")
              .withFlag("preserve-trainable", forTraining),
          "armedge-prune-empty-tensors", "armedge-compute-constant-ops",
          foldConstants(forTraining)};
}

/// The error of a bad rule is reported before any pass is printed.
static std::string printRuleFlags(const CompileSpec &spec) {
  std::vector<Rule> rules = llvm::expectedToStdOptional(spec.parseRuleFlags())
                                .value_or(std::vector<Rule>());
  return llvm::join(llvm::map_range(rules, std::mem_fn(&Rule::str)), "; ");
}

static PassCall takePixels(const CompileSpec &spec) {
  return PassCall("armedge-take-pixels")
      .with("means", spec.inputMeans)
      .with("stds", spec.inputStds)
      .with("samples", spec.takesPixels() ? spec.calibration : "");
}

PassList getFirstPasses(const CompileSpec &spec, bool forTraining) {
  PassList passes = getTargetPasses(spec);
  if (forTraining)
    passes.push_back(
        PassCall("armedge-check-operators").withFlag("allow-training"));
  else
    append(passes, getReferencePasses(spec));
  append(passes, getCleanUpPasses(forTraining));
  passes.emplace_back("armedge-cse");
  return passes;
}

PassList getPreparePasses(const CompileSpec &spec, bool forTraining) {
  PassList passes = getFirstPasses(spec, forTraining);
  // Rules are matched against the ops that the user wrote, before any goes.
  if (mayQuantize(spec))
    append(passes,
           {PassCall("armedge-adopt-qparams")
                .withFlag("has-samples", !spec.calibration.empty()),
            PassCall("armedge-assign-rules")
                .with("scheme", spec.scheme)
                .with("config", spec.quantConfig)
                .with("rules", printRuleFlags(spec))
                .withFlag("list-float", spec.quantReport != QuantReport::None)
                .withFlag("summary", spec.quantReport == QuantReport::Summary)
                .withFlag("detail", spec.quantReport == QuantReport::Detail)});
  // A tail needs none of the NPU's rewrites. Checkpoints are older than this
  // pass, but none holds a suppression.
  PassList placeTails;
  if (mayQuantize(spec) && !spec.requireNpu)
    placeTails.push_back(
        PassCall("armedge-place-tails").withFlag("needs-nms", forTraining));
  append(passes, placeTails);
  append(passes, {"armedge-unroll-control-flow", "armedge-fold-padding"});
  if (!forTraining)
    passes.emplace_back("armedge-merge-spectra");
  append(passes, {"armedge-merge-norms",
                  PassCall("armedge-merge-magnitudes")
                      .withFlag("preserve-trainable", forTraining),
                  "armedge-merge-softmax", "armedge-truncate-casts",
                  "armedge-decompose", foldConstants(forTraining)});
  std::string samples = forTraining ? "" : spec.calibration;
  if (!forTraining)
    passes.push_back(
        PassCall("armedge-count-in-integers").with("samples", samples));
  passes.push_back(PassCall("armedge-tabulate-positions")
                       .with("samples", samples)
                       .withFlag("preserve-trainable", forTraining));
  if (!forTraining)
    passes.push_back(
        PassCall("armedge-hold-slow-state").with("samples", samples));
  if (!forTraining)
    append(passes, {"armedge-unstack-reductions", "armedge-shrink-broadcasts",
                    "armedge-fold-batch-norm", "armedge-fold-affine",
                    "armedge-split-layers", "armedge-stack-grouped-heads"});
  if (!forTraining && (mayQuantize(spec) || spec.takesPixels()))
    passes.push_back(takePixels(spec));
  // A table would take in a normalization by two numbers.
  if (!forTraining && mayQuantize(spec))
    passes.push_back(PassCall("armedge-absorb-normalization")
                         .with("samples", samples)
                         .with("types", spec.ioTypes));
  passes.emplace_back("armedge-merge-pointwise");
  if (!forTraining)
    passes.emplace_back("armedge-multiply-distances");
  passes.push_back(PassCall("armedge-scalar-to-tensor").withFlag("match-rank"));
  // These see an activation as one op. Each may leave less work to the next.
  if (!forTraining) {
    append(passes, {"armedge-compute-needed-rows",
                    "armedge-drop-constant-channels", "armedge-fold-sums"});
    if (!spec.sparesWeights)
      append(passes, {"armedge-compose-layers", "armedge-fold-upsampling"});
    passes.emplace_back("armedge-centre-norm-inputs");
  }
  if (!forTraining)
    passes.push_back(
        PassCall("armedge-narrow-integers").with("samples", spec.calibration));
  passes.emplace_back("armedge-fuse-views");
  // The ops that are new in a tail have no marks yet.
  append(passes, placeTails);
  return passes;
}

static PassList getRuntimeWeightPasses(const CompileSpec &spec) {
  return spec.runtimeWeights ? PassList{"armedge-choose-runtime-weights"}
                             : PassList();
}

static PassList getAnnotatePasses(const CompileSpec &spec) {
  PassList passes{
      "armedge-fold-sliced-concats",
      // A slice may have turned out to hold only stored values.
      foldConstants(/*forTraining=*/false),
      PassCall("armedge-split-outliers").with("samples", spec.calibration),
      PassCall("armedge-factor-weights").with("samples", spec.calibration),
      PassCall("armedge-equalize")
          .with("samples", spec.calibration)
          .withFlag("migrate-outliers", spec.goal == Goal::Accuracy)
          .withFlag("cross-activations", spec.goal == Goal::Accuracy)};
  append(passes, getRuntimeWeightPasses(spec));
  append(passes, {"armedge-annotate", "armedge-share-qspecs"});
  return passes;
}

/// Catches up on what had to wait until training ended.
static PassList getAfterTrainingPasses(const CompileSpec &spec) {
  PassList passes = getReferencePasses(spec);
  // No CSE: equal ops may have learned different ranges.
  append(passes, getCleanUpPasses(/*forTraining=*/false));
  append(
      passes,
      {"armedge-fold-batch-norm",
       PassCall("armedge-narrow-integers").with("samples", spec.calibration)});
  if (spec.takesPixels())
    append(passes, {takePixels(spec), "armedge-annotate"});
  passes.emplace_back("armedge-share-qspecs");
  return passes;
}

static PassCall chooseRanges(const CompileSpec &spec, int quickSamples) {
  return PassCall("armedge-choose-ranges")
      .with("samples", spec.calibration)
      .with("observer", spec.observer)
      .with("max-samples", quickSamples ? std::to_string(quickSamples) : "");
}

static PassList getConvertPasses(const CompileSpec &spec, bool isQuick) {
  if (isQuick)
    return {"armedge-round-weights", "armedge-convert"};
  return {PassCall("armedge-round-weights")
              .with("samples", spec.calibration)
              .withFlag("compensate-rounding", spec.goal == Goal::Accuracy)
              .withFlag("compensate-coarse", spec.goal == Goal::Cycles),
          PassCall("armedge-correct-bias").with("samples", spec.calibration),
          "armedge-convert"};
}

static PassList getBoundaryPasses(const CompileSpec &spec) {
  PassList passes{"armedge-merge-axes", "armedge-fuse-constant-args",
                  "armedge-tag-io-quant",
                  PassCall("armedge-quantize-io").with("types", spec.ioTypes)};
  // This follows quantize-io, so that the permutes are integer and the NPU's.
  if (spec.ioLayout == IoLayout::Nhwc)
    passes.emplace_back("armedge-nhwc-io");
  return passes;
}

/// Ops are replaced first, and RESCALEs settled next, because what Vela fuses
/// decides where its slices go. Lowering emits no arithmetic to emulate.
static PassList getVelaPasses(bool isForeign) {
  PassList passes{"armedge-replace-int32-rescales", "armedge-narrow-maxima"};
  if (isForeign)
    passes.emplace_back("armedge-emulate-arithmetic");
  append(passes,
         {"armedge-distinguish-weights", "armedge-replace-unsigned-rescales",
          "armedge-hoist-activations", "armedge-separate-rescales",
          "armedge-separate-tables", "armedge-realize-padding",
          "armedge-reshape-batches", "armedge-pin-storage-shapes",
          "armedge-isolate-rescales", "armedge-copy-slices",
          "armedge-unshare-weights", "armedge-repeat-constants",
          "armedge-copy-outputs"});
  return passes;
}

static PassList getValidationPasses() {
  return {"armedge-attach-tosa-target", "armedge-check-vela-forms",
          PassCall("tosa-validate").withFlag("strict-op-spec-alignment")};
}

PassList getBandPasses(const CompileSpec &spec, int64_t sram) {
  PassList passes = getTargetPasses(spec);
  passes.push_back(
      PassCall("armedge-cut-bands").with("sram", std::to_string(sram)));
  append(passes, getVelaPasses(/*isForeign=*/false));
  append(passes, getValidationPasses());
  return passes;
}

static PassList getLowerPasses(const CompileSpec &spec, bool isForeign,
                               SearchOptions search) {
  // A model that came with its scales has not been asked yet.
  PassList passes = isForeign ? PassList() : getRuntimeWeightPasses(spec);
  passes.push_back(
      isForeign ? PassCall("armedge-adopt-tosa")
                      .with("shapes", spec.inputShapes)
                      .with("types", spec.ioTypes)
                : PassCall("armedge-lower-to-tosa")
                      .with("alternatives", spec.alternatives)
                      .withFlag("spare-sram",
                                spec.sparesSram || spec.goal == Goal::Sram)
                      .withFlag("list-alternatives", search.listsAlternatives)
                      .withFlag("stand-ins", search.buildsStandIns));
  append(passes, getVelaPasses(isForeign));
  append(passes, getValidationPasses());
  return passes;
}

PassList getStagePasses(Stage stage, const CompileSpec &spec, Stage start,
                        SearchOptions search) {
  // Observers that came with the model are converted for any target.
  bool quantizes = start == Stage::Annotated ||
                   (start == Stage::Imported && mayQuantize(spec));
  auto onlyIf = [](bool isNeeded, const PassList &passes) {
    return isNeeded ? passes : PassList();
  };
  switch (stage) {
  case Stage::Imported:
    return {};
  case Stage::Prepared:
    return start == Stage::Imported
               ? getPreparePasses(spec, /*forTraining=*/false)
               : getTargetPasses(spec);
  case Stage::Annotated:
    return start == Stage::Annotated
               ? getAfterTrainingPasses(spec)
               : onlyIf(quantizes, getAnnotatePasses(spec));
  case Stage::Calibrated:
    return onlyIf(quantizes, {chooseRanges(spec, search.quickSamples)});
  case Stage::Quantized:
    return onlyIf(quantizes, getConvertPasses(spec, search.quickSamples > 0));
  case Stage::Shaped:
    return onlyIf(start < stage, getBoundaryPasses(spec));
  case Stage::Outlined:
    return onlyIf(
        start < stage,
        {PassCall("armedge-partition").withFlag("require-npu", spec.requireNpu),
         "armedge-outline"});
  case Stage::Lowered:
    break;
  }
  return getLowerPasses(spec, /*isForeign=*/start == Stage::Lowered, search);
}

} // namespace mlir::armedge
