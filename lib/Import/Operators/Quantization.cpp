#include "Layers/Quantization.h"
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

static Type readQuantizedType(Call &call, Value input, Type storage) {
  GivenScales given{getNumbers(call, 1)};
  given.zeroPoints = call.has(2) ? getNumbers(call, 2)
                                 : SmallVector<double>(given.scales.size(), 0);
  given.min = getNumbers(call, "quant_min").front();
  given.max = getNumbers(call, "quant_max").front();
  if (call.has("axis"))
    given.axis = call.axis("axis", input);
  return getQuantizedType(call, given, storage);
}

static Value buildQuantize(Call &call) {
  Value input = call.tensor(0);
  Type type = readQuantizedType(call, input, call.getResultElementType());
  return type ? quantize(call, input, type) : Value();
}

static Value buildDequantize(Call &call) {
  call.ignore({"out_dtype"});
  Value input = call.codes(0);
  Type type = readQuantizedType(call, input,
                                getElementType(getStorageDType(input.getType()),
                                               call.builder.getContext()));
  if (!type)
    return {};
  if (input.getDefiningOp<ParameterOp>())
    call.freeze(input);
  return dequantize(call, input, type);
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
