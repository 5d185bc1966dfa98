#include "Layers/Quantization.h"
#include "Core/Recipes.h"
#include "armedge/Dialect/StoredTensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::armedge {

Type getQuantizedType(NodeBuilder &node, const GivenScales &given,
                      Type storage) {
  const auto &[scales, zeroPoints, min, max, axis] = given;
  auto isCode = [&](double code) { return code >= min && code <= max; };
  if (!node.require(
          isa<IntegerType>(storage) && min >= INT32_MIN && max <= INT32_MAX &&
              llvm::all_of(zeroPoints, isCode),
          "its codes are not integers of up to 32 bits around the zero point"))
    return {};

  unsigned flags =
      storage.isUnsignedInteger() ? 0 : quant::QuantizationFlags::Signed;
  Type codes = node.builder.getIntegerType(storage.getIntOrFloatBitWidth());
  Type real = node.builder.getF32Type(), type;
  auto emit = [&] { return emitError(node.location); };
  SmallVector<int64_t> offsets(zeroPoints.begin(), zeroPoints.end());
  if (axis)
    type = quant::UniformQuantizedPerAxisType::getChecked(
        emit, flags, codes, real, ArrayRef(scales), ArrayRef(offsets),
        int32_t(*axis), int64_t(min), int64_t(max));
  else
    type = quant::UniformQuantizedType::getChecked(
        emit, flags, codes, real, scales.front(), offsets.front(), int64_t(min),
        int64_t(max));
  node.require(bool(type), "its scale or range is not valid");
  return type;
}

Value quantize(NodeBuilder &node, Value input, Type quantized) {
  return QuantizeOp::create(node.builder, node.location,
                            cast<ShapedType>(input.getType()).clone(quantized),
                            input);
}

Value dequantize(NodeBuilder &node, Value codes, Type quantized) {
  Type real = node.builder.getF32Type();
  ShapedType type = cast<ShapedType>(codes.getType()).clone(quantized);
  if (auto stored = codes.getDefiningOp<ParameterOp>();
      stored && !stored.getTrainable()) {
    codes = node.builder.clone(*stored)->getResult(0);
    codes.setType(type);
  } else if (!isQuantizedTensor(codes.getType()) &&
             isa<quant::UniformQuantizedType>(quantized)) {
    QuantParams params = QuantParams::of(quantized);
    Value steps = subtract(node, node.cast(codes, real),
                           node.literal(params.getZeroPoint()));
    return scale(node, steps, params.getScale());
  }
  node.require(
      codes.getType() == type,
      "its operand was not quantized with the same scale and zero point");
  return DequantizeOp::create(node.builder, node.location, type.clone(real),
                              codes);
}

Value skipDequantize(Value value) {
  auto dequantized = value.getDefiningOp<DequantizeOp>();
  return dequantized ? dequantized.getInput() : value;
}

Value permuteWeight(NodeBuilder &node, Value weight, ArrayRef<int64_t> order) {
  Value codes = skipDequantize(weight);
  if (!isStored(codes) || order.size() != getRank(codes) ||
      !isPermutationVector(order))
    return permuteTo(node, weight, order);
  Value permuted = node.constant(getStoredTensor(codes).permuted(order),
                                 getSourceName(codes));
  if (codes == weight)
    return permuted;
  QuantParams params = QuantParams::of(codes);
  if (params.axis)
    params.axis = llvm::find(order, *params.axis) - order.begin();
  return dequantize(node, permuted,
                    getQuantizedType(params, weight.getContext()));
}

} // namespace mlir::armedge
