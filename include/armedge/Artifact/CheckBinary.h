// Executes binaries, and compares each with its region's graph bit for bit.

#ifndef ARMEDGE_ARTIFACT_CHECKBINARY_H
#define ARMEDGE_ARTIFACT_CHECKBINARY_H

#include "armedge/Artifact/TestVectors.h"

namespace mlir::armedge {

struct BinaryFault {
  std::string description;
  /// That of the command at fault, if one is.
  std::optional<int64_t> offset;
  /// Whether the model asks for what no binary can give.
  bool isOfModel = false;
};

struct Check {
  std::optional<BinaryFault> fault;
  /// Of a binary without a fault.
  Verification verification;
};

/// `binary` is a container. Without vectors, it still gets the checks that need
/// no input.
Check checkBinary(StringRef binary, int64_t fastScratchBytes, StringRef target,
                  const TestVectors &vectors);

/// Adds a region's result to that of its model.
void merge(std::optional<Verification> &model, const Verification &region);

/// Makes the check of a compile again. Fails if a binary is wrong or damaged.
/// Without a `samplesPath`, all inputs are seeded.
Expected<Verification> verifyBinaries(const CompiledModel &model,
                                      StringRef samplesPath);

} // namespace mlir::armedge

#endif // ARMEDGE_ARTIFACT_CHECKBINARY_H
