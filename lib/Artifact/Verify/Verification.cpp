#include "armedge/Artifact/Verification.h"

#include "armedge/Artifact/CheckBinary.h"

namespace mlir::armedge {

Expected<Verification> verifyBinaries(const CompiledModel &model,
                                      StringRef samplesPath) {
  const Manifest &manifest = model.manifest;
  std::optional<Verification> verification;
  for (auto [region, vectors] :
       llvm::zip(manifest.regions, makeTestVectors(model, samplesPath))) {
    if (region.binaryFile.empty())
      break;
    auto binary = model.getFiles().find(region.binaryFile);
    if (binary == model.getFiles().end())
      return makeError("'{0}' is missing", region.binaryFile);
    Check check = checkBinary(*binary->second, region.fastScratchBytes,
                              manifest.target, vectors);
    if (check.fault)
      return makeError("'{0}' is wrong: {1}", region.binaryFile,
                       check.fault->description);
    merge(verification, check.verification);
  }
  return verification.value_or(Verification{.obstacle = "there is no binary"});
}

} // namespace mlir::armedge
