#include "HiddenErrors.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/StringExtras.h"
#include <cmath>

namespace mlir::armedge {

using Element = ErrorMeter::Element;

/// Such as a detector's scores, which share a scale with its boxes.
static std::optional<std::string> findLostPosition(ArrayRef<Element> elements,
                                                   const Port &output,
                                                   int64_t sampleCount) {
  // Smaller values are those of a dead channel, or of an improbable class.
  static constexpr double kLeastMagnitude = 0.1;
  static constexpr int64_t kLongestAxis = 1024;
  auto shape = applyPermutation(ArrayRef(output.shape),
                                invertPermutationVector(output.permutation));
  Shape strides = getContiguousStrides(shape);
  for (int64_t axis = int64_t(shape.size()) - 1; axis >= 0; --axis) {
    if (elements.empty() || shape[axis] < 2 || shape[axis] > kLongestAxis)
      continue;
    std::vector<Element> positions(shape[axis]);
    for (auto [index, element] : llvm::enumerate(elements)) {
      Element &position = positions[index / strides[axis] % shape[axis]];
      position.signal += element.signal;
      position.noise += element.noise;
    }
    double count = double(sampleCount * elements.size()) / shape[axis];
    for (auto [index, position] : llvm::enumerate(positions)) {
      double magnitude = std::sqrt(position.signal / count);
      if (magnitude < kLeastMagnitude || magnitude > output.scale ||
          4 * position.noise < position.signal)
        continue;
      SmallVector<std::string> subscripts(axis, ":");
      subscripts.push_back(std::to_string(index));
      return llvm::formatv(
          "output '{0}' loses its values at [{1}], of about {2:f2}, since "
          "larger ones make its step {3:f2}; return them apart, or use "
          "--scheme a16w8",
          output.name, llvm::join(subscripts, ", "), magnitude, output.scale);
    }
  }
  return std::nullopt;
}

/// An offset counts as signal, though a constant would give it too.
static std::optional<std::string> findLostVariation(ArrayRef<Element> elements,
                                                    const Port &output,
                                                    int64_t sampleCount) {
  static constexpr int64_t kLeastSamples = 8;
  static constexpr double kLeastRatio = 10, kFloatRounding = 1e-10;
  double variation = 0, signal = 0, noise = 0;
  for (const Element &element : elements) {
    variation += element.signal - element.sum * element.sum / sampleCount;
    signal += element.signal;
    noise += element.noise;
  }
  if (sampleCount < kLeastSamples || variation <= kFloatRounding * signal ||
      variation >= kLeastRatio * noise)
    return std::nullopt;
  return llvm::formatv(
      "output '{0}' has an SQNR of only {1:f1} dB about its mean, as it "
      "changes little from sample to sample; take offsets out of the model, or "
      "use "
      "--scheme a16w8",
      output.name, 10 * std::log10(variation / noise));
}

std::optional<std::string> findHiddenError(const ErrorMeter &meter,
                                           const Port &output,
                                           int64_t sampleCount) {
  // A poor SQNR and a cut mask have warnings of their own.
  if (meter.isPoor() || meter.countFiniteMasks() > 0)
    return std::nullopt;
  for (auto find : {findLostPosition, findLostVariation})
    if (auto text = find(meter.getElements(), output, sampleCount))
      return text;
  return std::nullopt;
}

} // namespace mlir::armedge
