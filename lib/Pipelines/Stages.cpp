#include "Stages.h"
#include "armedge/Quantization/Rules.h"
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
  std::optional<bool> isQuantized;
  if (Expected<const Target &> target = findTarget(spec.target))
    isQuantized = target->isQuantized();
  else
    llvm::consumeError(target.takeError());
  return isQuantized.value_or(true);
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

/// Each flag is read by itself, so that a comment ends with it.
static Expected<std::string> joinRules(ArrayRef<std::string> flags) {
  std::vector<std::string> lines;
  for (const std::string &flag : flags) {
    Expected<std::vector<Rule>> rules =
        parseRules(flag, "--quant-rule '" + flag + "'");
    if (!rules)
      return rules.takeError();
    for (const Rule &rule : *rules)
      lines.push_back(rule.str());
  }
  return llvm::join(lines, "; ");
}

PassList getPreparePasses(const CompileSpec &spec, bool forTraining) {
  PassList passes = getTargetPasses(spec);
  if (forTraining)
    passes.push_back(
        PassCall("armedge-check-operators").withFlag("allow-training"));
  else
    append(passes, getReferencePasses(spec));
  append(passes, getCleanUpPasses(forTraining));
  passes.emplace_back("armedge-cse");

  // `checkSpec` reports the error.
  std::string rules =
      llvm::expectedToStdOptional(joinRules(spec.quantRules)).value_or("");
  // Rules are matched against the ops that the user wrote, before any goes.
  if (mayQuantize(spec))
    append(passes, {"armedge-adopt-qparams",
                    PassCall("armedge-assign-rules")
                        .with("scheme", spec.scheme)
                        .with("config", spec.quantConfig)
                        .with("rules", rules)
                        .withFlag("list-float", !spec.quantReport.empty())
                        .withFlag("summary", spec.quantReport == "summary")
                        .withFlag("detail", spec.quantReport == "detail")});
  append(passes, {"armedge-unroll-control-flow", "armedge-fold-padding",
                  "armedge-merge-norms", "armedge-decompose",
                  foldConstants(forTraining)});
  if (!forTraining)
    append(passes, {"armedge-fold-batch-norm", "armedge-fold-affine",
                    "armedge-split-layers"});
  append(passes, {"armedge-merge-pointwise",
                  PassCall("armedge-scalar-to-tensor").withFlag("match-rank")});
  if (!forTraining)
    passes.push_back(
        PassCall("armedge-narrow-integers").with("samples", spec.calibration));
  passes.emplace_back("armedge-fuse-views");
  return passes;
}

static PassList getConvertPasses(const CompileSpec &spec) {
  return {"armedge-share-qspecs",
          PassCall("armedge-calibrate")
              .with("samples", spec.calibration)
              .with("observer", spec.observer)
              .withFlag("compensate-rounding", spec.optimize == "accuracy")
              .withFlag("compensate-coarse", spec.optimize == "cycles"),
          "armedge-convert"};
}

PassList getQuantizePasses(const CompileSpec &spec) {
  if (!mayQuantize(spec))
    return {};
  PassList passes{
      "armedge-fold-sliced-concats",
      // A slice may have turned out to hold only stored values.
      foldConstants(/*forTraining=*/false),
      PassCall("armedge-equalize")
          .with("samples", spec.calibration)
          .withFlag("migrate-outliers", spec.optimize == "accuracy"),
      "armedge-annotate"};
  append(passes, getConvertPasses(spec));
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
  append(passes, getConvertPasses(spec));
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
          "armedge-unshare-weights", "armedge-copy-outputs"});
  return passes;
}

static PassList getValidatePasses() {
  return {"armedge-attach-tosa-target", "armedge-check-vela-forms",
          PassCall("tosa-validate").withFlag("strict-op-spec-alignment")};
}

PassList getLowerPasses(const CompileSpec &spec) {
  PassList passes{PassCall("armedge-lower-to-tosa")
                      .with("alternatives", spec.alternatives)};
  append(passes, getVelaPasses(/*isForeign=*/false));
  append(passes, getValidatePasses());
  return passes;
}

PassList getToTosaPasses(const CompileSpec &spec) {
  PassList passes{"armedge-fuse-constant-args", "armedge-tag-io-quant",
                  PassCall("armedge-quantize-io").with("types", spec.ioTypes)};
  // After quantize-io, so that the permutes are integer and the NPU's.
  if (StringRef(spec.ioLayout).equals_insensitive("nhwc"))
    passes.emplace_back("armedge-nhwc-io");
  append(
      passes,
      {PassCall("armedge-partition").withFlag("require-npu", spec.requireNpu),
       "armedge-outline"});
  append(passes, getLowerPasses(spec));
  return passes;
}

PassList getRemainingPasses(const CompileSpec &spec, Stage stage) {
  PassList passes =
      stage == Stage::Imported ? getPreparePasses(spec) : getTargetPasses(spec);
  if (stage == Stage::Imported)
    append(passes, getQuantizePasses(spec));
  if (stage == Stage::Annotated)
    append(passes, getAfterTrainingPasses(spec));
  if (stage <= Stage::Quantized)
    append(passes, getToTosaPasses(spec));
  if (stage == Stage::Outlined)
    append(passes, getLowerPasses(spec));
  if (stage == Stage::Lowered) {
    passes.push_back(
        PassCall("armedge-adopt-tosa").with("shapes", spec.inputShapes));
    append(passes, getVelaPasses(/*isForeign=*/true));
    append(passes, getValidatePasses());
  }
  return passes;
}

Error checkSpec(const CompileSpec &spec) {
  if (!spec.target.empty())
    if (Error error = findTarget(spec.target).takeError())
      return error;
  if (!llvm::is_contained({"", "nchw", "nhwc"},
                          StringRef(spec.ioLayout).lower()))
    return makeError("unknown I/O layout '{0}'; use nchw or nhwc",
                     spec.ioLayout);
  if (!llvm::is_contained({"", "accuracy"}, spec.optimize) && !spec.isTuned())
    return makeError("cannot optimize for '{0}'; use accuracy, cycles or sram",
                     spec.optimize);
  if (!llvm::is_contained({"", "summary", "detail"}, spec.quantReport))
    return makeError("unknown quantization report '{0}'; use summary or detail",
                     spec.quantReport);
  return joinRules(spec.quantRules).takeError();
}

} // namespace mlir::armedge
