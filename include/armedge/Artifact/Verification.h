// Executes a model's binaries beside their TOSA graphs.

#ifndef ARMEDGE_ARTIFACT_VERIFICATION_H
#define ARMEDGE_ARTIFACT_VERIFICATION_H

#include "armedge/Artifact/CompiledModel.h"

namespace mlir::armedge {

/// Makes the check of a compile again. Fails if a binary is wrong or damaged.
/// Without a `samplesPath`, all inputs are seeded.
Expected<Verification> verifyBinaries(const CompiledModel &model,
                                      StringRef samplesPath);

} // namespace mlir::armedge

#endif // ARMEDGE_ARTIFACT_VERIFICATION_H
