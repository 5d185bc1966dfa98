#include "armedge/Dialect/Types.h"
#include "armedge/Kernels/VectorLoops.h"
#include "llvm/Support/Parallel.h"
#include <cmath>

namespace mlir::armedge {

bool isFloatTensor(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.getElementType().isF32();
}

bool isQuantizedTensor(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return false;
  // Upstream checks neither the axis nor the number of scales.
  Type element = tensor.getElementType();
  if (auto perAxis = dyn_cast<quant::UniformQuantizedPerAxisType>(element)) {
    int64_t axis = perAxis.getQuantizedDimension();
    return axis >= 0 && axis < tensor.getRank() &&
           tensor.getDimSize(axis) == perAxis.getScales().size();
  }
  return isa<quant::UniformQuantizedType>(element);
}

bool isRealTensor(Type type) {
  return isFloatTensor(type) || isQuantizedTensor(type);
}

bool holdsReals(Type type) { return isFloat(getRealDType(type)); }

bool hasChannelScales(Type type) {
  return isa<quant::UniformQuantizedPerAxisType>(getElementTypeOrSelf(type));
}

bool isModelTensor(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return false;
  Type element = tensor.getElementType();
  if (isa<IntegerType>(element))
    return element ==
           getElementType(getStorageDType(element), type.getContext());
  return isRealTensor(type);
}

ArrayRef<int64_t> getShape(Value value) {
  auto tensor = dyn_cast<RankedTensorType>(value.getType());
  return tensor ? tensor.getShape() : ArrayRef<int64_t>();
}

bool hasStaticShape(Value value) {
  return !ShapedType::isDynamicShape(getShape(value));
}

static DType getIntegerDType(unsigned bits, bool isUnsigned) {
  if (bits == 1)
    return DType::Bool;
  if (bits <= 8)
    return isUnsigned ? DType::U8 : DType::I8;
  if (bits <= 16 && !isUnsigned)
    return DType::I16;
  return bits <= 32 ? DType::I32 : DType::I64;
}

DType getStorageDType(Type type) {
  type = getElementTypeOrSelf(type);
  if (auto quantized = dyn_cast<quant::QuantizedType>(type))
    return getIntegerDType(quantized.getStorageTypeIntegralWidth(),
                           !quantized.isSigned());
  if (auto integer = dyn_cast<IntegerType>(type))
    return getIntegerDType(integer.getWidth(), integer.isUnsigned());
  return type.isIndex() ? DType::I64 : type.isF64() ? DType::F64 : DType::F32;
}

DType getRealDType(Type type) {
  return isa<quant::QuantizedType>(getElementTypeOrSelf(type))
             ? DType::F32
             : getStorageDType(type);
}

Type getElementType(DType dtype, MLIRContext *context) {
  switch (dtype) {
  case DType::F32:
    return Float32Type::get(context);
  case DType::F64:
    return Float64Type::get(context);
  case DType::Bool:
    return IntegerType::get(context, 1);
  case DType::U8:
    return IntegerType::get(context, 8, IntegerType::Unsigned);
  default:
    return IntegerType::get(context, getByteWidth(dtype) * 8);
  }
}

std::pair<int64_t, int64_t> getCodeRange(DType dtype) {
  int64_t bits = 8 * getByteWidth(dtype);
  if (dtype == DType::Bool || dtype == DType::U8)
    return {0, dtype == DType::Bool ? 1 : 255};
  return {llvm::minIntN(bits), llvm::maxIntN(bits)};
}

QuantParams QuantParams::of(Type type) {
  auto quantized = cast<quant::QuantizedType>(getElementTypeOrSelf(type));
  QuantParams params{.bits = quantized.getStorageTypeIntegralWidth(),
                     .isSigned = quantized.isSigned(),
                     .minCode = quantized.getStorageTypeMin(),
                     .maxCode = quantized.getStorageTypeMax()};
  if (auto perAxis = dyn_cast<quant::UniformQuantizedPerAxisType>(quantized)) {
    params.scales.assign(perAxis.getScales());
    params.zeroPoints.assign(perAxis.getZeroPoints());
    params.axis = perAxis.getQuantizedDimension();
  } else {
    auto perTensor = cast<quant::UniformQuantizedType>(quantized);
    params.scales = {perTensor.getScale()};
    params.zeroPoints = {perTensor.getZeroPoint()};
  }
  return params;
}

Type getQuantizedType(const QuantParams &params, MLIRContext *context) {
  unsigned flags = params.isSigned ? quant::QuantizationFlags::Signed : 0;
  Type storage = IntegerType::get(context, params.bits);
  Type real = Float32Type::get(context);
  if (!params.axis)
    return quant::UniformQuantizedType::get(
        flags, storage, real, params.getScale(), params.getZeroPoint(),
        params.minCode, params.maxCode);
  return quant::UniformQuantizedPerAxisType::get(
      flags, storage, real, params.scales, params.zeroPoints, *params.axis,
      params.minCode, params.maxCode);
}

template <typename Code>
static void quantizeRun(ArrayRef<float> values, const QuantParams &params,
                        size_t channel, Code *codes) {
  VectorLoops::get().quantize(values, 1.0f / float(params.scales[channel]),
                              double(params.zeroPoints[channel]),
                              double(params.minCode), double(params.maxCode),
                              getDTypeOf<Code>(), codes);
}

int64_t QuantParams::quantize(double value) const {
  int64_t code;
  quantizeRun(float(value), *this, 0, &code);
  return code;
}

double QuantParams::dequantize(int64_t code) const {
  return (code - getZeroPoint()) * getScale();
}

/// Calls `visit(offset, length, channel)` for each run that has one scale.
static void forEachRun(const HostTensor &tensor, const QuantParams &params,
                       function_ref<void(int64_t, int64_t, size_t)> visit) {
  int64_t total = tensor.getNumElements();
  if (!params.axis || total == 0)
    return visit(0, total, 0);
  int64_t length =
      countElements(tensor.getShape().drop_front(*params.axis + 1));
  llvm::parallelFor(0, total / length, [&](size_t run) {
    visit(run * length, length, run % params.scales.size());
  });
}

HostTensor quantizeTensor(const HostTensor &values, Type type) {
  QuantParams params = QuantParams::of(type);
  HostTensor reals = values.cast(DType::F32);
  auto codes = HostTensor::allocate(getStorageDType(type), values.getShape());
  visitDType(codes.getDType(), [&]<typename Code>(Code) {
    ArrayRef<float> from = reals.values<float>();
    Code *to = codes.mutableValues<Code>().data();
    forEachRun(values, params, [&](int64_t at, int64_t length, size_t channel) {
      quantizeRun(from.slice(at, length), params, channel, to + at);
    });
  });
  return codes;
}

HostTensor dequantizeTensor(const HostTensor &codes, Type type) {
  QuantParams params = QuantParams::of(type);
  auto values = HostTensor::allocate(DType::F32, codes.getShape());
  visitDType(codes.getDType(), [&]<typename Code>(Code) {
    const Code *from = codes.values<Code>().data();
    float *to = values.mutableValues<float>().data();
    forEachRun(codes, params, [&](int64_t at, int64_t length, size_t channel) {
      float scale = params.scales[channel];
      float zeroPoint = params.zeroPoints[channel];
      for (int64_t i = at; i < at + length; ++i)
        to[i] = (float(from[i]) - zeroPoint) * scale;
    });
  });
  return values;
}

} // namespace mlir::armedge
