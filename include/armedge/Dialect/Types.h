// Questions about the types of a model's values.

#ifndef ARMEDGE_DIALECT_TYPES_H
#define ARMEDGE_DIALECT_TYPES_H

#include "armedge/Support/HostTensor.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/IR/Value.h"

namespace mlir::armedge {

/// A ranked tensor of any element type that the dialect allows.
bool isModelTensor(Type type);
bool isFloatTensor(Type type);
bool isQuantizedTensor(Type type);
/// Float or quantized: a tensor that stands for real numbers.
bool isRealTensor(Type type);
/// Whether a tensor, element or scalar type stands for real numbers, and not
/// for plain integers or bools.
bool holdsReals(Type type);
/// Whether a tensor or element type is quantized with a scale for each channel.
bool hasChannelScales(Type type);

/// Empty for a scalar.
ArrayRef<int64_t> getShape(Value value);
inline int64_t getRank(Value value) { return getShape(value).size(); }
bool hasStaticShape(Value value);

/// How the host holds values of a tensor, element or scalar type: quantized
/// values as their codes, int4 as int8 and int48 as int64.
DType getStorageDType(Type type);

/// As getStorageDType, but F32 for a quantized type.
DType getRealDType(Type type);

Type getElementType(DType dtype, MLIRContext *context);

/// The lowest and the highest value of an integer `dtype`.
std::pair<int64_t, int64_t> getCodeRange(DType dtype);

/// The scales, zero points and range of a `!quant.uniform` type.
struct QuantParams {
  /// `type` is a quantized tensor or element type.
  static QuantParams of(Type type);
  static QuantParams of(Value value) { return of(value.getType()); }

  /// Of a type that has one scale for the whole tensor.
  double getScale() const { return scales.front(); }
  int64_t getZeroPoint() const { return zeroPoints.front(); }
  int64_t quantize(double value) const;
  double dequantize(int64_t code) const;

  SmallVector<double, 1> scales;
  SmallVector<int64_t, 1> zeroPoints;
  /// The axis along which they vary, if they do.
  std::optional<int64_t> axis;
  int64_t bits;
  bool isSigned;
  int64_t minCode;
  int64_t maxCode;
};

/// The element type that has `params`. A context never frees a type, so
/// training makes none until it ends.
Type getQuantizedType(const QuantParams &params, MLIRContext *context);

/// The codes of `values` in the quantized tensor or element type `type`.
HostTensor quantizeTensor(const HostTensor &values, Type type);
HostTensor dequantizeTensor(const HostTensor &codes, Type type);

} // namespace mlir::armedge

#endif // ARMEDGE_DIALECT_TYPES_H
