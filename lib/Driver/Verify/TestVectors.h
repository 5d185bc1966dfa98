// The inputs on which a region's binary is checked, with its graph's results.

#ifndef ARMEDGE_LIB_DRIVER_VERIFY_TESTVECTORS_H
#define ARMEDGE_LIB_DRIVER_VERIFY_TESTVECTORS_H

#include "RegionRunner.h"
#include "armedge/Driver/CompiledModel.h"

namespace mlir::armedge {

struct TestVector {
  /// Such as "sample 3".
  std::string name;
  RegionRunner::Tensors inputs, outputs;
  /// Whether it stems from plain integers that no sample gave, and which may be
  /// larger than the model is sure to handle.
  bool hasGuessedIntegers = false;
};

struct TestVectors {
  /// The graph is defined on each.
  std::vector<TestVector> vectors;
  /// Why there are none.
  std::string obstacle;
};

/// For each region: its inputs as the model computes them from some of the
/// samples at `samplesPath`, and the same with seeded codes for the quantized
/// ones. Without samples, the model's inputs are seeded too. A smaller model
/// gets more.
std::vector<TestVectors> makeTestVectors(const CompiledModel &model,
                                         StringRef samplesPath);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_DRIVER_VERIFY_TESTVECTORS_H
