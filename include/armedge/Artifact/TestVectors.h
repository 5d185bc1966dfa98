// The inputs on which a region's binary is checked, with its graph's results.

#ifndef ARMEDGE_ARTIFACT_TESTVECTORS_H
#define ARMEDGE_ARTIFACT_TESTVECTORS_H

#include "armedge/Artifact/StoredProgram.h"

namespace mlir::armedge {

struct TestVector {
  /// Such as "sample 3".
  std::string name;
  RegionRunner::Tensors inputs, outputs;
  /// Where the model's own integers overflow on it, if they do. A binary is
  /// then not to blame.
  std::string overflow;
};

struct TestVectors {
  /// The graph is defined on each.
  std::vector<TestVector> vectors;
  /// Why there are none.
  std::string obstacle;
};

/// For each region: its inputs as the model computes them from some of the
/// samples at `samplesPath` and from seeded integers, and the same with seeded
/// codes for the quantized ones. `samplesPath` may be empty. A smaller model
/// gets more.
std::vector<TestVectors> makeTestVectors(const CompiledModel &model,
                                         StringRef samplesPath);

} // namespace mlir::armedge

#endif // ARMEDGE_ARTIFACT_TESTVECTORS_H
