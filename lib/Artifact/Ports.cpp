#include "armedge/Artifact/Ports.h"

#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Dialect/Types.h"
#include "armedge/Partition/PortMarks.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <cmath>

namespace mlir::armedge {

InputSignature TypedPort::getSignature() const {
  SmallVector<int64_t> inverse = invertPermutationVector(port.permutation);
  return {port.name, Shape(applyPermutation(ArrayRef(port.shape), inverse)),
          pixels && !pixels->scaling ? DType::U8 : getRealDType(type)};
}

HostTensor TypedPort::toDevice(const HostTensor &values) const {
  if (pixels)
    return (isQuantizedTensor(type) ? pixels->toPixels(values)
                                    : pixels->toArgument(values))
        .permuted(port.permutation);
  if (port.features)
    return port.features->quantize(values, port.dtype)
        .permuted(port.permutation);
  if (normalization)
    return normalization->apply(values.permuted(port.permutation));
  return (isQuantizedTensor(type) ? quantizeTensor(values, type)
                                  : values.cast(port.dtype))
      .permuted(port.permutation);
}

HostTensor TypedPort::fromDevice(const HostTensor &codes) const {
  return (isQuantizedTensor(type) ? dequantizeTensor(codes, type) : codes)
      .permuted(invertPermutationVector(port.permutation));
}

static Error addPort(std::vector<TypedPort> &ports, const std::string &name,
                     Type type, const NamedAttrList &marks) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  bool isSound = tensor ? tensor.hasStaticShape() : type.isIntOrIndexOrFloat();
  if (!isSound || (isQuantizedTensor(type) && QuantParams::of(type).axis))
    return makeError("'{0}' has type {1}, but a model's inputs and outputs "
                     "need a static shape and at most one scale",
                     name, type);
  Port port{.name = name, .dtype = getStorageDType(type)};
  if (tensor)
    port.shape = tensor.getShape();
  port.knowsScale = !marks.get(kUnknownScaleMark);
  if (auto permutation =
          dyn_cast_or_null<DenseI64ArrayAttr>(marks.get(kPermutationMark)))
    port.permutation = permutation.asArrayRef();
  else
    llvm::append_range(port.permutation, llvm::seq<int64_t>(port.shape.size()));
  if (isQuantizedTensor(type)) {
    port.scale = QuantParams::of(type).getScale();
    port.zeroPoint = QuantParams::of(type).getZeroPoint();
  }
  ports.push_back({std::move(port), type});
  return Error::success();
}

/// The scale and zero point that give the raw values of a feature the codes
/// which `params` gives the normalized ones. A stored model.json must agree
/// with its program, so this must not change.
static std::pair<double, int64_t> denormalize(const QuantParams &params,
                                              double mean, double gain) {
  // No float32 has digits for a finer scale, and the zero point stays in
  // bounds.
  double scale = std::max(params.getScale() / gain, std::abs(mean) * 0x1p-40);
  // The mean must lie on a code. Stretching the scale takes it there, and moves
  // the values around it less than a shift would, the farther it is from 0.
  double steps = mean / scale, whole = std::nearbyint(steps);
  double spread = double(params.maxCode - params.minCode) / 8;
  scale *= 1 + (steps - whole) * whole / (whole * whole + spread * spread);
  float rounded = float(std::clamp(scale, 1e-30, 1e30));
  // The product is the firmware's, so a feature that never varies stays exact.
  float offset = std::nearbyint(float(mean) * (1.0F / rounded));
  return {rounded, params.getZeroPoint() - std::llround(offset)};
}

static void setNormalization(TypedPort &input,
                             const InputNormalization &normalization) {
  if (!isQuantizedTensor(input.type)) {
    input.normalization = normalization;
    return;
  }
  QuantParams params = QuantParams::of(input.type);
  FeatureScales &features = input.port.features.emplace();
  features.axis = input.port.permutation[normalization.axis];
  for (auto [mean, gain] :
       llvm::zip_equal(normalization.means, normalization.gains)) {
    auto [scale, zeroPoint] = denormalize(params, mean, gain);
    features.scales.push_back(scale);
    features.zeroPoints.push_back(zeroPoint);
  }
}

Expected<Boundary> Boundary::of(func::FuncOp entry) {
  if (!entry || entry.isExternal())
    return makeError("the module has no function to compile; give it one "
                     "named 'main'");
  Boundary boundary;
  for (auto [index, type] : llvm::enumerate(entry.getArgumentTypes()))
    if (Error error = addPort(boundary.arguments, getInputName(entry, index),
                              type, entry.getArgAttrDict(index)))
      return error;
  for (auto [index, input] : llvm::enumerate(boundary.arguments)) {
    if (auto normalization = InputNormalization::of(entry, index))
      setNormalization(input, *normalization);
    input.pixels = PixelInput::of(entry, index);
    if (input.pixels && isQuantizedTensor(input.type)) {
      input.port.zeroPoint = 0;
      input.port.normalization = input.pixels->scaling;
    }
  }
  Signature signature(entry);
  for (BlockArgument old : signature.getOldState()) {
    InputSignature state =
        boundary.arguments[old.getArgNumber()].getSignature();
    HostTensor values = loadTensor(signature.getInitialValue(old));
    if (!values)
      return makeError("state '{0}' has no initial value", state.name);
    boundary.initialState.push_back(values.reshaped(state.shape));
  }
  for (auto [index, type] : llvm::enumerate(entry.getResultTypes()))
    if (Error error = addPort(boundary.results, getOutputName(entry, index),
                              type, entry.getResultAttrDict(index)))
      return error;
  return boundary;
}

bool Boundary::hasPlainIntegers() const {
  return llvm::any_of(arguments, [](const TypedPort &input) {
    return !holdsReals(input.type) && input.port.dtype != DType::Bool;
  });
}

Sample Boundary::getInitialCodes() const {
  Sample codes;
  for (auto [values, state] : llvm::zip_equal(initialState, getState()))
    codes.push_back(state.toDevice(values));
  return codes;
}

SmallVector<func::FuncOp> getRegionFunctions(ModuleOp module) {
  return llvm::filter_to_vector(
      module.getOps<func::FuncOp>(),
      [](func::FuncOp function) { return function->hasAttr(kRegionMark); });
}

} // namespace mlir::armedge
