#include "BlindSpots.h"
#include "armedge/Quantization/Masks.h"
#include "llvm/ADT/StringExtras.h"
#include <cmath>

namespace mlir::armedge {

void BlindSpots::add(const HostTensor &expected, const HostTensor &actual) {
  static constexpr int64_t kMaxElements = 1 << 20;
  if (expected.getDType() != DType::F32 || actual.getDType() != DType::F32 ||
      expected.getNumElements() > kMaxElements)
    return;
  shape = Shape(expected.getShape());
  elements.resize(expected.getNumElements());
  ++sampleCount;
  for (auto [element, want, got] :
       llvm::zip(elements, expected.values<float>(), actual.values<float>())) {
    if (std::isnan(want) || std::abs(want) >= kMaskMagnitude)
      continue;
    double error = double(want) - got;
    element.sum += want;
    element.signal += double(want) * want;
    element.noise += error * error;
  }
}

/// Such as a detector's scores, which share a scale with its boxes.
std::optional<std::string>
BlindSpots::findDrownedPosition(const Port &output) const {
  // Smaller values are those of a dead channel, or of an improbable class.
  static constexpr double kLeastMagnitude = 0.1;
  static constexpr int64_t kLongestAxis = 1024;
  Shape strides = getContiguousStrides(shape);
  for (int64_t axis = int64_t(shape.size()) - 1; axis >= 0; --axis) {
    if (shape[axis] < 2 || shape[axis] > kLongestAxis)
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
          "--scheme "
          "a16w8",
          output.name, llvm::join(subscripts, ", "), magnitude, output.scale);
    }
  }
  return std::nullopt;
}

/// An offset counts as signal, though a constant would give it too.
std::optional<std::string>
BlindSpots::findDrownedVariation(const Port &output) const {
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
      "changes "
      "little from sample to sample; take offsets out of the model, or use "
      "--scheme a16w8",
      output.name, 10 * std::log10(variation / noise));
}

std::optional<std::string> BlindSpots::describe(const Port &output) const {
  std::optional<std::string> text = findDrownedPosition(output);
  return text ? text : findDrownedVariation(output);
}

} // namespace mlir::armedge
