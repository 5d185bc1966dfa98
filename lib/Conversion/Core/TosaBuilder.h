// Builds TOSA constants and the ops that move data, and skips those that do
// nothing.

#ifndef ARMEDGE_CONVERSION_CORE_TOSABUILDER_H
#define ARMEDGE_CONVERSION_CORE_TOSABUILDER_H

#include "Core/Alternatives.h"
#include "Core/Encoding.h"
#include "armedge/Dialect/Ops.h"
#include "armedge/Target/CostModel.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"

namespace mlir::armedge {

inline bool isU85(const Target &target) {
  return target.family == TargetFamily::U85;
}

/// Whether the target is a U55, or a U65, which has the same operations.
/// Recipes keep to settings that are known to work on those;
/// docs/unconfirmed-settings.md tells which they are.
inline bool isLikeU55(const Target &target) {
  return target.isEthosU() && !isU85(target);
}

inline unsigned getBits(Value value) {
  return getElementTypeOrSelf(value).getIntOrFloatBitWidth();
}

class TosaBuilder {
public:
  TosaBuilder(Block *block, const Target &target, Alternatives &alternatives,
              Location location)
      : builder(OpBuilder::atBlockEnd(block)), target(target),
        costs(CostModel::of(target)), location(location),
        alternatives(alternatives) {}

  /// Whether the layer that is being lowered is to take `alternative`. Never
  /// where no Vela follows.
  bool chooses(Alternative alternative, bool asARule) {
    return target.isEthosU() &&
           alternatives.chooses(alternative, location, asARule);
  }

  /// As `chooses`, for an alternative that may take more SRAM.
  bool choosesWithSram(Alternative alternative, bool isFaster) {
    return chooses(alternative, isFaster && !sparesSram());
  }
  bool sparesSram() const { return alternatives.sparesSram; }

  template <typename OpT, typename... Arguments>
  Value create(ArrayRef<int64_t> shape, Type elementType,
               Arguments &&...arguments) {
    return OpT::create(builder, location,
                       Type(RankedTensorType::get(shape, elementType)),
                       std::forward<Arguments>(arguments)...);
  }

  /// An op whose result has the type of its first operand.
  template <typename OpT, typename... Arguments>
  Value unary(Value input, Arguments &&...arguments) {
    return create<OpT>(getShape(input), getElementTypeOrSelf(input), input,
                       std::forward<Arguments>(arguments)...);
  }

  /// An op on two tensors of equal rank and element type, which broadcast.
  template <typename OpT, typename... Arguments>
  Value binary(Value lhs, Value rhs, Arguments &&...arguments) {
    return create<OpT>(*broadcastShapes(getShape(lhs), getShape(rhs)),
                       getElementTypeOrSelf(lhs), lhs, rhs,
                       std::forward<Arguments>(arguments)...);
  }

  /// `(lhs * rhs) >> shift`, rounded, on int32 or floats.
  Value multiply(Value lhs, Value rhs, int64_t shift = 0);
  /// An arithmetic shift, which rounds ties up or else rounds down.
  Value shiftRight(Value input, int64_t amount, bool round) {
    return binary<tosa::ArithmeticRightShiftOp>(
        input, scalarLike(amount, input), round);
  }
  Value castTo(Value input, Type elementType) {
    return create<tosa::CastOp>(getShape(input), elementType, input);
  }

  /// `elementType` may be one that no DType has, such as int4 or int48. Equal
  /// constants are created once.
  Value constant(const HostTensor &tensor, Type elementType = {});
  Value constant(DenseElementsAttr values);
  /// One element, in a tensor of rank `rank`.
  Value scalar(double value, Type elementType, int64_t rank = 1);
  /// One element that broadcasts against `other`.
  Value scalarLike(double value, Value other);
  Value shape(ArrayRef<int64_t> values);

  Value reshape(Value input, ArrayRef<int64_t> shape);
  Value transpose(Value input, ArrayRef<int64_t> order);
  Value slice(Value input, ArrayRef<int64_t> start, ArrayRef<int64_t> size);
  Value slice(Value input, int64_t axis, SliceRange range);
  /// Takes any number of inputs.
  Value concat(ArrayRef<Value> inputs, int64_t axis);
  Value pad(Value input, ArrayRef<int64_t> before, ArrayRef<int64_t> after,
            double code);
  Value tile(Value input, ArrayRef<int64_t> repeats);
  Value broadcast(Value input, ArrayRef<int64_t> shape);

  // What only moves keeps its encoding.
  EncodedValue reshape(const EncodedValue &input, ArrayRef<int64_t> shape) {
    return input.with(reshape(input.value, shape));
  }
  EncodedValue slice(const EncodedValue &input, int64_t axis,
                     SliceRange range) {
    return input.with(slice(input.value, axis, range));
  }

  Type getIntegerType(unsigned bits) { return builder.getIntegerType(bits); }
  /// Signed codes of `bits` around a zero point of 0.
  Encoding symmetric(unsigned bits, double scale = 1) {
    return {getIntegerType(bits), scale};
  }
  /// An int16 encoding that reaches `reach`.
  Encoding reaching(double reach) { return symmetric(16, reach / INT16_MAX); }

  OpBuilder builder;
  const Target &target;
  const CostModel costs;
  /// New ops get this location: that of the layer which is being lowered.
  Location location;

private:
  Alternatives &alternatives;
  DenseMap<Attribute, Value> constants;
};

/// The numbers of a `tosa.const_shape`.
Shape getShapeValues(Value shape);

/// `[before, size, after]`: the elements around `axis`, and along it.
Shape getShapeAround(ArrayRef<int64_t> shape, int64_t axis);

/// `[1, H, W, channels]` with `rows` pixels, as many of them along W as the NPU
/// allows. It runs about twice as fast along W as along H.
Shape getRowsShape(int64_t rows, int64_t channels, const Target &target);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_CORE_TOSABUILDER_H
