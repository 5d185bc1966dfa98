#include "Layers/Fourier.h"
#include "Core/Recipes.h"
#include <complex>
#include <numbers>

namespace mlir::armedge {

ComplexTensor ComplexTensor::fromPairs(NodeBuilder &node, Value pairs) {
  int64_t count = node.getStaticSize(pairs, -1), last = getRank(pairs) - 1;
  if (!node.require(count == 1 || count == 2,
                    "its last axis does not hold a real and an imaginary part"))
    return {pairs};
  auto pick = [&](int64_t index) {
    return node.squeeze(node.slice(pairs, last, index, index + 1), last);
  };
  return {pick(0), count == 2 ? pick(1) : Value()};
}

Value ComplexTensor::toPairs(NodeBuilder &node) const {
  int64_t last = getRank(real);
  Value second =
      imaginary ? imaginary
                : node.full(node.getSizes(real), 0, node.builder.getF32Type());
  return node.concat({node.unsqueeze(real, last), node.unsqueeze(second, last)},
                     last);
}

ComplexTensor ComplexTensor::map(function_ref<Value(Value)> function) const {
  return {function(real), imaginary ? function(imaginary) : Value()};
}

/// The real part of `input`, and any imaginary one after it along `axis`.
static Value joinComplexParts(NodeBuilder &node, ComplexTensor input,
                              int64_t axis) {
  return input.imaginary ? node.concat({input.real, input.imaginary}, axis)
                         : input.real;
}

static int64_t countDftPoints(const Dft &dft, Dft::Half side) {
  return dft.half == side ? dft.length / 2 + 1 : dft.length;
}

/// Those on the axes are exact, so that a bin which must be real is so.
static std::vector<std::complex<double>> getRootsOfUnity(const Dft &dft) {
  std::vector<std::complex<double>> roots;
  for (int64_t index : llvm::seq(dft.length)) {
    std::complex<double> root = std::polar(
        1.0, 2 * std::numbers::pi * double(index) / double(dft.length));
    if (4 * index % dft.length == 0)
      root = {std::round(root.real()), std::round(root.imag())};
    roots.push_back(dft.isInverse ? root : std::conj(root));
  }
  return roots;
}

/// The weights `[outputs, parts of the input, inputs]` for each part of the
/// result. They are null if the node is refused.
static ComplexTensor makeDftWeights(NodeBuilder &node, const Dft &dft,
                                    int64_t inputs, bool readsComplex) {
  int64_t outputs = countDftPoints(dft, Dft::Half::Result);
  Shape shape{outputs, readsComplex ? 2 : 1, inputs};
  if (!node.require(dft.length > 0 && inputs > 0, "it transforms no points") ||
      !requireTableSize(node, shape))
    return {};
  std::vector<std::complex<double>> roots = getRootsOfUnity(dft);
  HostTensor real = HostTensor::allocate(DType::F32, shape);
  HostTensor imaginary = HostTensor::allocate(DType::F32, shape);
  for (auto [index, first, second] : llvm::enumerate(
           real.mutableValues<float>(), imaginary.mutableValues<float>())) {
    int64_t input = int64_t(index) % inputs, row = int64_t(index) / inputs;
    std::complex<double> weight =
        dft.factor * roots[row / shape[1] * input % dft.length];
    if (row % shape[1] == 1)
      weight = {-weight.imag(), weight.real()};
    // Such a bin stands for its mirror image too.
    if (dft.half == Dft::Half::Input && 2 * input % dft.length != 0)
      weight *= 2;
    first = float(weight.real());
    second = float(weight.imag());
  }
  return {makeTable(node, real, "real"),
          dft.half == Dft::Half::Input ? Value()
                                       : makeTable(node, imaginary, "imag")};
}

/// `input` along `axis`, without the points that `dft` does not read.
static ComplexTensor cutToDft(NodeBuilder &node, ComplexTensor input,
                              int64_t axis, const Dft &dft) {
  int64_t needed = countDftPoints(dft, Dft::Half::Input);
  if (node.getStaticSize(input.real, axis) <= needed)
    return input;
  return input.map(
      [&](Value part) { return node.slice(part, axis, 0, needed); });
}

ComplexTensor transformAxis(NodeBuilder &node, ComplexTensor input,
                            int64_t axis, const Dft &dft) {
  input = cutToDft(node, input, axis, dft);
  ComplexTensor weights = makeDftWeights(
      node, dft, node.getStaticSize(input.real, axis), bool(input.imaginary));
  if (node.isRefused())
    return input;
  int64_t last = getRank(input.real) - 1;
  Value points =
      moveAxis(node, joinComplexParts(node, input, axis), axis, last);
  return weights.map([&](Value weight) {
    Value matrix = node.reshape(weight, Shape{getShape(weight)[0], -1});
    return moveAxis(node, node.linear(points, matrix), last, axis);
  });
}

/// Whether `value` is computed from an input of the model.
static bool followsFromArgument(Value value) {
  llvm::SmallSetVector<Value, 8> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next) {
    Operation *producer = sources[next].getDefiningOp();
    if (!producer)
      return true;
    sources.insert_range(producer->getOperands());
  }
  return false;
}

static bool requireFraming(NodeBuilder &node, Value window, int64_t hop,
                           int64_t length) {
  node.require(hop > 0, "its hop is not positive");
  return node.require(!window || (getRank(window) == 1 &&
                                  node.getStaticSize(window, 0) == length),
                      "its window is not as long as a frame");
}

static Value convolveRows(NodeBuilder &node, Value input, Value weight,
                          int64_t stride, int64_t padding) {
  return node.create<ConvOp>(node.builder.getF32Type(), input, weight, Value(),
                             Shape{stride}, Shape{1}, Shape{padding},
                             Shape{padding});
}

/// A window that is known only at run time cannot be part of the weights.
static Value cutWindowedFrames(NodeBuilder &node, Value signal, Value window,
                               int64_t hop) {
  int64_t length = getShape(window)[0];
  int64_t count = (node.getStaticSize(signal, 1) - length) / hop + 1;
  Value indices = makeIndices(node, {count, length}, {hop, 1});
  return multiply(node, take(node, signal, indices, 1), window);
}

ComplexTensor transformFrames(NodeBuilder &node, ComplexTensor signal,
                              Value window, int64_t hop, const Dft &dft) {
  if (!node.requireRank(signal.real, 2, 2) ||
      !requireFraming(node, window, hop, dft.length))
    return signal;
  int64_t samples = getShape(signal.real)[1];
  if (!node.require(ShapedType::isDynamic(samples) || samples >= dft.length,
                    "its signal is shorter than a frame"))
    return signal;
  if (window && followsFromArgument(window))
    return transformAxis(node, signal.map([&](Value part) {
      return cutWindowedFrames(node, part, window, hop);
    }),
                         2, dft);

  ComplexTensor weights =
      makeDftWeights(node, dft, dft.length, bool(signal.imaginary));
  if (node.isRefused())
    return signal;
  Value channels = joinComplexParts(
      node, signal.map([&](Value part) { return node.unsqueeze(part, 1); }), 1);
  return weights.map([&](Value weight) {
    if (window)
      weight = multiply(node, weight, window);
    return node.transpose(convolveRows(node, channels, weight, hop, 0), 1, 2);
  });
}

/// Adds up frames that are `weight`, `[length, channels]`, times the columns of
/// `input`, `[rows, channels, frames]`. Each `hop` samples are the channels of
/// one pixel, so the NPU needs no transposed convolution with so long a stride.
static Value overlapAndAdd(NodeBuilder &node, Value input, Value weight,
                           int64_t hop) {
  Type real = node.builder.getF32Type();
  int64_t length = getShape(weight)[0];
  int64_t taps = llvm::divideCeilSigned(length, hop),
          spare = taps * hop - length;
  if (!requireTableSize(node, {taps * hop, getShape(weight)[1]}))
    return input;
  weight = node.create<PadOp>(real, PadMode::constant, weight, Shape{0, 0},
                              Shape{spare, 0}, 0.0);
  weight = node.create<FlipOp>(real, node.reshape(weight, Shape{taps, hop, -1}),
                               int64_t(0));
  Value blocks =
      convolveRows(node, input, node.permute(weight, {1, 2, 0}), 1, taps - 1);
  OpFoldResult samples = multiplySizes(
      node, {node.getSize(blocks, 2), getConstantSize(node, hop)});
  Value sums = replaceAxes(node, node.transpose(blocks, 1, 2), 1, 2, samples);
  return spare > 0 ? node.slice(sums, 1, 0, -spare) : sums;
}

ComplexTensor overlapFrames(NodeBuilder &node, ComplexTensor spectra,
                            Value window, int64_t hop, const Dft &dft) {
  if (!node.requireRank(spectra.real, 3, 3) ||
      !requireFraming(node, window, hop, dft.length))
    return spectra;
  spectra = cutToDft(node, spectra, 2, dft);
  ComplexTensor weights = makeDftWeights(
      node, dft, node.getStaticSize(spectra.real, 2), bool(spectra.imaginary));
  if (node.isRefused())
    return spectra;
  Value channels = node.transpose(joinComplexParts(node, spectra, 2), 1, 2);
  return weights.map([&](Value weight) {
    weight = node.reshape(weight, Shape{dft.length, -1});
    if (window)
      weight = multiply(node, weight, node.unsqueeze(window, 1));
    return overlapAndAdd(node, channels, weight, hop);
  });
}

Value overlapSquaredWindows(NodeBuilder &node, Value window, int64_t hop,
                            OpFoldResult count) {
  if (!requireFraming(node, window, hop, node.getStaticSize(window, 0)))
    return window;
  OpFoldResult one = getConstantSize(node, 1);
  Value ones = node.full({one, one, count}, 1, node.builder.getF32Type());
  return overlapAndAdd(node, ones,
                       node.unsqueeze(multiply(node, window, window), 1), hop);
}

} // namespace mlir::armedge
