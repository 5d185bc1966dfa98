// Compares a compiled model with its float graph.

#ifndef ARMEDGE_MEASURE_ACCURACY_H
#define ARMEDGE_MEASURE_ACCURACY_H

#include "armedge/Artifact/CompiledModel.h"

namespace mlir::armedge {

struct Accuracy {
  static constexpr size_t kMaxSamples = 32;

  /// As many samples as take a moment, if one is this much `work` in float.
  static size_t chooseSampleCount(double work, ArrayRef<Port> outputs);

  /// Measures on an even spread of the samples at `samplesPath`. `compiled` is
  /// the program of `model`.
  static Expected<Accuracy> measure(const CompiledModel &model,
                                    const Program &compiled,
                                    StringRef samplesPath,
                                    size_t limit = kMaxSamples);

  /// For each output, rounded to a tenth. Empty where it had only NaN and
  /// masks.
  std::vector<std::optional<double>> sqnrDb;
  /// Warnings of what a good SQNR hides.
  std::vector<std::string> hiddenErrors;
  int64_t sampleCount = 0;
  /// Whether there are several samples, and no two differ.
  bool samplesAreAlike = false;
};

} // namespace mlir::armedge

#endif // ARMEDGE_MEASURE_ACCURACY_H
