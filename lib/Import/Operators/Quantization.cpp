#include "Core/Recipes.h"
#include "Operators/Operators.h"

namespace mlir::armedge {

/// A number, or the elements of a stored tensor.
static SmallVector<double> getNumbers(Call &call, Key key) {
  if (!call.isTensor(key))
    return {call.real(key)};
  HostTensor tensor = call.freeze(call.tensor(key));
  if (!call.require(
          tensor && tensor.getNumElements() > 0,
          "its scale is computed at run time; use static quantization"))
    return {1};
  return SmallVector<double>(tensor.cast(DType::F64).values<double>());
}

/// The quantized type of `input`, whose codes are `storage`. Null if refused.
static Type getQuantizedType(Call &call, Value input, Type storage) {
  SmallVector<double> scales = getNumbers(call, 1);
  SmallVector<double> zeroPoints =
      call.has(2) ? getNumbers(call, 2) : SmallVector<double>(scales.size(), 0);
  double min = getNumbers(call, "quant_min").front(),
         max = getNumbers(call, "quant_max").front();
  auto isCode = [&](double code) { return code >= min && code <= max; };
  if (!call.require(
          isa<IntegerType>(storage) && min >= INT32_MIN && max <= INT32_MAX &&
              llvm::all_of(zeroPoints, isCode),
          "its codes are not integers of up to 32 bits around the zero point"))
    return {};

  unsigned flags =
      storage.isUnsignedInteger() ? 0 : quant::QuantizationFlags::Signed;
  Type codes = call.builder.getIntegerType(storage.getIntOrFloatBitWidth());
  Type real = call.builder.getF32Type(), type;
  auto emit = [&] { return emitError(call.location); };
  SmallVector<int64_t> offsets(zeroPoints.begin(), zeroPoints.end());
  if (call.has("axis"))
    type = quant::UniformQuantizedPerAxisType::getChecked(
        emit, flags, codes, real, ArrayRef(scales), ArrayRef(offsets),
        int32_t(call.axis("axis", input)), int64_t(min), int64_t(max));
  else
    type = quant::UniformQuantizedType::getChecked(
        emit, flags, codes, real, scales.front(), offsets.front(), int64_t(min),
        int64_t(max));
  call.require(bool(type), "its scale or range is not valid");
  return type;
}

static Value buildQuantize(Call &call) {
  Value input = call.tensor(0);
  Type type = getQuantizedType(call, input, call.getResultElementType());
  if (!type)
    return {};
  return QuantizeOp::create(call.builder, call.location,
                            cast<ShapedType>(input.getType()).clone(type),
                            input);
}

static Value buildDequantize(Call &call) {
  call.ignore({"out_dtype"});
  Value input = call.codes(0);
  Type storage = getElementType(getStorageDType(input.getType()),
                                call.builder.getContext());
  Type type = getQuantizedType(call, input, storage);
  if (!type)
    return {};
  Type real = call.builder.getF32Type();
  Type quantized = cast<ShapedType>(input.getType()).clone(type);
  if (auto stored = input.getDefiningOp<ParameterOp>();
      stored && call.freeze(input)) {
    input = call.builder.clone(*stored)->getResult(0);
    input.setType(quantized);
  } else if (!isQuantizedTensor(input.getType()) && !call.has("axis")) {
    QuantParams params = QuantParams::of(type);
    Value steps = subtract(call, call.cast(input, real),
                           call.literal(params.getZeroPoint()));
    return scale(call, steps, params.getScale());
  }
  call.require(
      input.getType() == quantized,
      "its operand was not quantized with the same scale and zero point");
  return DequantizeOp::create(call.builder, call.location,
                              cast<ShapedType>(quantized).clone(real), input);
}

/// A scale or zero point as a float tensor that broadcasts to `input`.
static Value getQuantArgument(Call &call, Key key, Value input) {
  Shape shape;
  if (call.has("axis") && call.requireRank(input, 1)) {
    shape.assign(getRank(input) - call.axis("axis", input), 1);
    shape.front() = -1;
  }
  return call.reshape(call.cast(call.tensor(key), call.builder.getF32Type()),
                      shape);
}

static bool isEnabled(Call &call) {
  if (!call.has("fake_quant_enabled"))
    return true;
  auto flag = call.tensor("fake_quant_enabled").getDefiningOp<FullOp>();
  return flag && flag.getValue() >= 1;
}

/// Plain arithmetic, which says nothing about the scales on the NPU.
static Value buildFakeQuantize(Call &call) {
  Value input = call.tensor(0);
  call.require(isEnabled(call), "it may be switched off at run time");
  call.require(!isFloatTensor(call.tensor("zero_point").getType()),
               "its zero point is not an integer");
  Value step = getQuantArgument(call, "scale", input);
  Value zeroPoint = getQuantArgument(call, "zero_point", input);
  Value steps = multiply(call, input, call.unary(UnaryKind::reciprocal, step));
  for (auto [key, kind] : {std::pair("quant_min", BinaryKind::max),
                           std::pair("quant_max", BinaryKind::min)})
    steps = call.binary(
        kind, steps, subtract(call, call.literal(call.real(key)), zeroPoint));
  // This sum is exact, and lets gradients pass the rounding as in PyTorch.
  Value error = subtract(call, call.unary(UnaryKind::round, steps), steps);
  error = call.create<AliasOp>(call.builder.getF32Type(), error,
                               /*detach=*/true);
  return multiply(call, add(call, steps, error), step);
}

void addQuantizationOperators(OperatorTable &table) {
  table.add("quantized_decomposed.quantize_per_tensor "
            "quantized_decomposed.quantize_per_channel",
            buildQuantize);
  table.add("quantized_decomposed.dequantize_per_tensor "
            "quantized_decomposed.dequantize_per_channel",
            buildDequantize);
  table.add("fake_quantize_per_tensor_affine "
            "fake_quantize_per_tensor_affine_cachemask "
            "_fake_quantize_per_tensor_affine_cachemask_tensor_qparams "
            "fake_quantize_per_channel_affine "
            "fake_quantize_per_channel_affine_cachemask",
            buildFakeQuantize);
}

} // namespace mlir::armedge
