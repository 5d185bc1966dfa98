#include "armedge/Measure/NoiseWarning.h"
#include "armedge/Measure/Sensitivity.h"
#include "llvm/ADT/StringExtras.h"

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

void warnOfPoorSqnr(ModuleOp calibrated, StringRef samplesPath,
                    StringRef remedy, const Manifest &manifest,
                    Messages &messages) {
  auto isPoor = [](const Port &output) {
    return output.sqnrDb && *output.sqnrDb < Manifest::kPoorSqnrDb;
  };
  if (llvm::none_of(manifest.outputs, isPoor))
    return;
  // The warning stands even if its causes cannot be found.
  std::vector<std::vector<NoiseSource>> sources;
  if (calibrated)
    llvm::consumeError(
        findNoiseSources(calibrated, samplesPath).moveInto(sources));
  sources.resize(manifest.outputs.size());
  for (auto [output, ofOutput] : llvm::zip_equal(manifest.outputs, sources))
    if (isPoor(output))
      messages.warn(llvm::formatv(
          "output '{0}' has an SQNR of only {1:f1} dB against float; {2}{3}",
          output.name, *output.sqnrDb, remedy, describe(ofOutput)));
}

} // namespace mlir::armedge
