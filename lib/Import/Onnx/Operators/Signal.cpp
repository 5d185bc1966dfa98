// Fourier transforms and their windows. A last axis holds the real part, and
// perhaps the imaginary one.

#include "Core/Recipes.h"
#include "Layers/Fourier.h"
#include "Onnx/Operators/Operators.h"
#include <numbers>

namespace mlir::armedge::from_onnx {

static Value buildDft(Node &node) {
  Value pairs = node.tensor(0);
  int64_t given =
      node.getOpset() < 20 ? node.integer("axis", 1) : node.integer(2, -2);
  int64_t axis = node.wrapAxis(given, getRank(pairs));
  int64_t size = node.getStaticSize(pairs, axis);
  Dft dft{size, node.flag("inverse")};
  if (node.flag("onesided"))
    dft.half = dft.isInverse ? Dft::Half::Input : Dft::Half::Result;
  dft.length =
      node.integer(1, dft.half == Dft::Half::Input ? 2 * (size - 1) : size);
  if (!node.require(axis < getRank(pairs) - 1 && dft.length > 0,
                    "its axis or length does not fit its input"))
    return pairs;
  dft.factor = dft.isInverse ? 1.0 / dft.length : 1;
  ComplexTensor result =
      transformAxis(node, ComplexTensor::fromPairs(node, pairs), axis, dft);
  return dft.half == Dft::Half::Input
             ? node.unsqueeze(result.real, getRank(result.real))
             : result.toPairs(node);
}

static Value buildStft(Node &node) {
  Value signal = node.tensor(0), window = node.optionalTensor(2);
  // PyTorch's first exporter leaves out the axis of the parts.
  if (getRank(signal) == 2)
    signal = node.unsqueeze(signal, 2);
  int64_t hop = node.integer(1);
  Dft dft{node.integer(3, window ? node.getStaticSize(window, 0) : 0)};
  if (node.flag("onesided", true))
    dft.half = Dft::Half::Result;
  if (!node.requireRank(signal, 3, 3) ||
      !node.require(
          hop > 0 && dft.length > 0 &&
              (!window || getShape(window) == ArrayRef(dft.length)),
          "its frames have no step, or no length that fits its window"))
    return signal;
  return transformFrames(node, ComplexTensor::fromPairs(node, signal), window,
                         hop, dft)
      .toPairs(node);
}

static HostTensor buildCosineWindow(Node &node, double constant, double first,
                                    double second = 0) {
  int64_t length = node.integer(0);
  int64_t span = node.flag("periodic", true) ? length : length - 1;
  node.require(node.elementType("output_datatype", ElementType::Float).isF32(),
               "its window is not of floats");
  if (!requireTableSize(node, length))
    return HostTensor::scalar(0.0F);
  HostTensor heights = HostTensor::allocate(DType::F32, length);
  for (auto [index, height] : llvm::enumerate(heights.mutableValues<float>())) {
    double angle = 2 * std::numbers::pi * index / std::max<int64_t>(span, 1);
    height = constant - first * std::cos(angle) + second * std::cos(2 * angle);
  }
  return heights;
}

void addSignalRows(OperatorTable &table) {
  table.add("DFT", buildDft);
  table.add("STFT", buildStft);
  table.add("HannWindow",
            [](Node &node) { return buildCosineWindow(node, 0.5, 0.5); });
  table.add("BlackmanWindow", [](Node &node) {
    return buildCosineWindow(node, 0.42, 0.5, 0.08);
  });
  table.add("HammingWindow", [](Node &node) {
    if (node.getOpset() < 29)
      return buildCosineWindow(node, 25.0 / 46, 21.0 / 46);
    double alpha = node.real("alpha", 0.54);
    return buildCosineWindow(node, alpha, node.real("beta", 0.46));
  });
}

} // namespace mlir::armedge::from_onnx
