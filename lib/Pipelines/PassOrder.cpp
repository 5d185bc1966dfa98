#include "Stages.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/StringSwitch.h"

namespace mlir::armedge {

/// The pass that must not run before `name`, nor may those that it names in
/// turn. Empty for a pass that may run anywhere.
static StringRef getLaterPass(StringRef name) {
  return llvm::StringSwitch<StringRef>(name)
      .Case("armedge-set-target", "armedge-decompose")
      .Case("armedge-merge-spectra", "armedge-merge-magnitudes")
      .Case("armedge-assign-rules", "armedge-decompose")
      .Cases({"armedge-unroll-control-flow", "armedge-decompose",
              "armedge-fold-affine", "armedge-merge-magnitudes",
              "armedge-merge-norms", "armedge-merge-softmax",
              "armedge-truncate-casts", "armedge-merge-pointwise",
              "armedge-equalize", "armedge-split-layers",
              "armedge-absorb-normalization", "armedge-count-in-integers",
              "armedge-hold-slow-state", "armedge-stack-grouped-heads",
              "armedge-tabulate-positions", "armedge-split-outliers",
              "armedge-factor-weights", "armedge-place-tails"},
             "armedge-annotate")
      .Cases({"armedge-centre-norm-inputs", "armedge-compose-layers",
              "armedge-compute-needed-rows", "armedge-drop-constant-channels",
              "armedge-fold-sums", "armedge-fold-upsampling",
              "armedge-multiply-distances", "armedge-shrink-broadcasts",
              "armedge-unstack-reductions"},
             "armedge-annotate")
      .Case("armedge-annotate", "armedge-share-qspecs")
      .Case("armedge-share-qspecs", "armedge-choose-ranges")
      .Cases({"armedge-pin-shapes", "armedge-fold-batch-norm",
              "armedge-take-pixels"},
             "armedge-choose-ranges")
      .Case("armedge-choose-ranges", "armedge-round-weights")
      .Case("armedge-round-weights", "armedge-correct-bias")
      .Cases({"armedge-correct-bias", "armedge-calibrate"}, "armedge-convert")
      .Case("armedge-convert", "armedge-tag-io-quant")
      .Cases({"armedge-merge-axes", "armedge-tag-io-quant"},
             "armedge-partition")
      .Case("armedge-quantize-io", "armedge-nhwc-io")
      .Case("armedge-nhwc-io", "armedge-partition")
      .Case("armedge-partition", "armedge-outline")
      .Cases({"armedge-outline", "armedge-choose-runtime-weights"},
             "armedge-lower-to-tosa")
      .Cases({"armedge-lower-to-tosa", "armedge-attach-tosa-target"},
             "tosa-validate")
      .Case("armedge-cut-bands", "armedge-copy-slices")
      .Default("");
}

Error checkPassOrder(ArrayRef<std::string> names) {
  llvm::StringSet<> seen;
  for (const std::string &name : names) {
    for (StringRef later = getLaterPass(name); !later.empty();
         later = getLaterPass(later))
      if (seen.contains(later))
        return makeError("{0} must run before {1}, but would run after it; "
                         "insert the pass at another place",
                         name, later);
    seen.insert(name);
    if (name == "armedge-calibrate")
      seen.insert("armedge-choose-ranges");
  }
  return Error::success();
}

} // namespace mlir::armedge
