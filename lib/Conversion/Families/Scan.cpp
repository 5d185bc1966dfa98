#include "Families/Families.h"
#include "Recipes/Arithmetic.h"
#include "Recipes/Filter.h"
#include "Recipes/Integer.h"
#include "Recipes/Logic.h"
#include "Recipes/Reduce.h"
#include <numeric>

namespace mlir::armedge {

// Argmax and cumsum, whose results depend on the order along an axis.

static MaybeRefusal checkArgmax(ArgmaxOp op, const Target &target) {
  return checkRows(getShape(op.getInput())[op.getAxis()], target);
}

/// Gives each extreme element its distance from the end, and the others 0. The
/// largest distance then tells the first extreme.
static Value findFirstExtreme(TosaBuilder &tosa, const EncodedValue &input,
                              int64_t axis, bool smallest) {
  int64_t length = input.getShape()[axis];
  EncodedValue isExtreme = compare(tosa, BinaryKind::eq, input,
                                   findExtreme(tosa, input, axis, smallest));
  Shape shape(input.getShape().size(), 1), distances(length);
  shape[axis] = length;
  std::iota(distances.rbegin(), distances.rend(), 1);
  Encoding encoding{tosa.getIntegerType(length <= INT8_MAX    ? 8
                                        : length <= INT16_MAX ? 16
                                                              : 32)};
  EncodedValue ramp{tosa.constant(HostTensor::copyOf<int64_t>(shape, distances),
                                  encoding.storage),
                    encoding};
  EncodedValue scores =
      select(tosa, isExtreme, ramp, ramp.with(tosa.scalarLike(0, ramp.value)));
  return length -
         toInt32(tosa, findExtreme(tosa, scores, axis, /*smallest=*/false));
}

static void lowerArgmax(ArgmaxOp op, Lowering &lowering) {
  Rows rows = lowering.getRows(op.getInput(), op.getAxis());
  const Encoding &encoding = rows.tensor.encoding;
  bool isNative =
      encoding.isFloat() ||
      (lowering.target.isQuantized() && lowering.target.limits.hasLogic &&
       !op.getSmallest() && !encoding.isUnsigned && encoding.getBits() <= 16);
  if (!isNative)
    return lowering.set(
        op,
        findFirstExtreme(lowering, rows.tensor, rows.axis, op.getSmallest()),
        rows.order);
  TosaExpr input(lowering, rows.tensor.value);
  Shape shape(getShape(input));
  shape.erase(shape.begin() + rows.axis);
  lowering.set(op,
               lowering.create<tosa::ArgMaxOp>(
                   shape, lowering.getIntegerType(32),
                   Value(op.getSmallest() ? input * -1 : input),
                   uint32_t(rows.axis)),
               rows.order);
}

static MaybeRefusal checkCumsum(CumsumOp op, const Target &target) {
  if (getRealDType(op.getType()) == DType::Bool)
    return Refusal{"it accumulates into bools", "sum into integers"};
  if (MaybeRefusal refusal = checkSameKind(op))
    return refusal;
  return checkRows(getShape(op)[op.getAxis()], target);
}

/// Along the last axis, by a convolution with a triangle of ones.
static EncodedValue accumulateChannels(TosaBuilder &tosa,
                                       const EncodedValue &input,
                                       const Encoding &to) {
  int64_t length = input.getShape().back();
  auto triangle = HostTensor::allocate(DType::I8, {length, 1, 1, length});
  for (auto [index, weight] : llvm::enumerate(triangle.mutableValues<int8_t>()))
    weight = index % length <= index / length;
  return convolve(tosa, input, Filter::plain(triangle), to);
}

static void lowerCumsum(CumsumOp op, Lowering &lowering) {
  // Beyond this, the triangle takes longer than doubling steps in int32.
  static constexpr int64_t kMaxTriangle = 1024;
  bool isQuantized = isQuantizedTensor(op.getType());
  bool usesTriangle = isQuantized && getShape(op)[op.getAxis()] <= kMaxTriangle;
  Rows rows = lowering.getRows(op.getInput(), op.getAxis(), usesTriangle);
  Encoding to = lowering.getEncoding(op);
  EncodedValue result = rows.tensor;
  if (usesTriangle) {
    result = accumulateChannels(lowering, result, to);
  } else if (to.isFloat()) {
    result.value = accumulateAlong({lowering, result.value}, rows.axis);
  } else if (isQuantized) {
    result = widenAlone(lowering, result);
    result.value = accumulateAlong({lowering, result.value}, rows.axis);
    result = rescale(lowering, result, to);
  } else {
    result = wrapTo(accumulateAlong(toInt32(lowering, result), rows.axis), to);
  }
  lowering.set(op, result.value, rows.order);
}

void attachScanLowerings(MLIRContext &context) {
  attachLowering<ArgmaxOp, lowerArgmax, checkArgmax>(context);
  attachLowering<CumsumOp, lowerCumsum, checkCumsum>(context);
}

} // namespace mlir::armedge
