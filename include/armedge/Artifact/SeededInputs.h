// Inputs that come from a seed, and are the same on every host.

#ifndef ARMEDGE_ARTIFACT_SEEDEDINPUTS_H
#define ARMEDGE_ARTIFACT_SEEDEDINPUTS_H

#include "armedge/Artifact/Ports.h"

#include <random>

namespace mlir::armedge {

class SeededInputs { // NOLINT(bugprone-random-generator-seed)
public:
  /// How codes fill their type's range.
  enum class Spread {
    /// All of it, evenly.
    Whole,
    /// A quarter of it, about the zero point, so that little saturates.
    Middle,
    /// Only its two ends.
    Ends,
    Lowest,
    Highest,
  };

  /// Whole numbers from `low` through `high`.
  HostTensor draw(DType dtype, ArrayRef<int64_t> shape, int64_t low,
                  int64_t high);

  /// Codes of a quantized tensor type. `Whole` and `Middle` also hold each end
  /// of the range, in all but the tiniest tensors.
  HostTensor drawCodes(Type type, Spread spread);

  /// A model's input as the device holds it. A plain integer may be an index or
  /// a factor, so it goes up to `largestInteger`, and is negative only with the
  /// first bound. A type that has no larger value is filled whole.
  HostTensor drawInput(const TypedPort &input, Spread spread,
                       int64_t largestInteger);

  /// Bounds for plain integers, each safer than the one before.
  static constexpr int64_t kIntegerBounds[] = {INT16_MAX, 127, 7, 1, 0};

private:
  std::mt19937 generator;
};

} // namespace mlir::armedge

#endif // ARMEDGE_ARTIFACT_SEEDEDINPUTS_H
