#include "armedge/Measure/NoiseWarning.h"
#include "armedge/Measure/Sensitivity.h"
#include "armedge/Quantization/Sparsity.h"
#include "armedge/Quantization/Weights.h"
#include "llvm/ADT/StringExtras.h"
#include <cmath>

namespace mlir::armedge {

static std::string describe(ArrayRef<NoiseSource> sources) {
  static constexpr size_t kMaxNamed = 3;
  SmallVector<std::string> parts;
  for (const NoiseSource &source : sources.take_front(kMaxNamed))
    if (parts.empty() || source.share >= 0.05)
      parts.push_back(llvm::formatv("{0:f0}% from {1}", 100 * source.share,
                                    source.description));
  return parts.empty()
             ? ""
             : "\n  note: of its noise, about " + llvm::join(parts, ", ");
}

static std::string describe(const PartAccuracy &poor, const Port &output) {
  std::string text = llvm::formatv("output '{0}' ", output.name);
  if (poor.part.isCounted())
    return text + llvm::formatv("equals float in only {0:p1} of its values",
                                *poor.agreement)
                      .str();
  text += llvm::formatv("has an SQNR of only {0:f1} dB against float",
                        poor.sqnrDb.value_or(0));
  if (!poor.part.name.empty())
    text += llvm::formatv(" in its part '{0}'", poor.part.name);
  if (poor.demand != PartAccuracy::Demand::None &&
      poor.sqnrDb >= Manifest::kPoorSqnrDb)
    text += llvm::formatv(
        ", and needs {0:f0} since {1}",
        std::ceil(-10 * std::log10(poor.tolerance)),
        poor.demand == PartAccuracy::Demand::CloseScores
            ? "its best scores lie close together"
            : "it changes little about its mean from sample to sample");
  if (poor.isBelowStep)
    text += llvm::formatv(", since larger values make its step {0}",
                          llvm::format("%.3g", output.scale));
  return text;
}

/// The probes round weights, but do not prune them.
static StringRef describePruning(ModuleOp calibrated) {
  auto findSparse = [](ObserveOp weight) {
    return isUnroundedWeight(weight) && SparsePattern::of(weight)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return calibrated && calibrated.walk(findSparse).wasInterrupted()
             ? "\n  note: pruning adds more noise than rounding does; give "
               "'sparse' to fewer layers, or train with it by prepare_qat"
             : "";
}

std::vector<std::string> explainPoorOutputs(const Accuracy &accuracy,
                                            ArrayRef<Port> outputs,
                                            StringRef remedy, bool isUsersLimit,
                                            ModuleOp calibrated,
                                            StringRef samplesPath) {
  // The worst part speaks for its output.
  std::map<size_t, const PartAccuracy *> worst;
  for (const PartAccuracy &measured : accuracy.parts) {
    if (!measured.isPoor())
      continue;
    const PartAccuracy *&entry = worst[measured.part.output];
    if (!entry || measured.noise > entry->noise)
      entry = &measured;
  }
  std::vector<OutputPart> parts;
  parts.reserve(worst.size());
  for (auto [output, poor] : worst)
    parts.push_back(poor->part);
  std::string pruning = describePruning(calibrated).str();
  // The text stands even if the causes cannot be found.
  std::vector<std::vector<NoiseSource>> sources;
  if (calibrated && !parts.empty())
    llvm::consumeError(
        findNoiseSources(calibrated, samplesPath, parts).moveInto(sources));
  sources.resize(parts.size());

  std::vector<std::string> texts;
  for (auto [entry, ofPart] : llvm::zip_equal(worst, sources)) {
    const auto &[output, poor] = entry;
    std::string advice = remedy.str();
    if (poor->isBelowStep)
      advice = llvm::formatv("return that part as an output of its own{0}{1}",
                             isUsersLimit ? "; or " : "",
                             isUsersLimit ? remedy : "");
    texts.push_back(llvm::formatv("{0}; {1}{2}{3}",
                                  describe(*poor, outputs[output]), advice,
                                  describe(ofPart), pruning));
  }
  return texts;
}

} // namespace mlir::armedge
