#include "Families/Families.h"
#include "Recipes/Arithmetic.h"
#include "Recipes/Filter.h"
#include "Recipes/Reduce.h"
#include "Recipes/Squares.h"
#include "Recipes/Wide.h"
#include "armedge/Dialect/ChannelAffine.h"
#include "armedge/Dialect/StoredTensor.h"

namespace mlir::armedge {

/// A coefficient broadcast to `shape`, or `absent` where the op has none.
static HostTensor getCoefficient(Value value, ArrayRef<int64_t> shape,
                                 double absent) {
  if (!value)
    return HostTensor::filled(DType::F64, shape, absent);
  return getStoredValues(value).cast(DType::F64).broadcastTo(shape);
}

static void lowerBatchNorm(BatchNormOp op, Lowering &lowering) {
  ChannelAffine affine = *getChannelAffine(op);
  Shape order = withAxesLast(lowering.getOrder(op.getInput()), 1);
  EncodedValue result =
      scaleChannels(lowering, lowering.get(op.getInput(), order),
                    affine.factors, affine.offsets, lowering.getEncoding(op));
  lowering.set(op, result.value, order);
}

static EncodedValue standardizeFloat(TosaBuilder &tosa, const Rows &rows,
                                     NormalizeOp op) {
  EncodedValue centred = rows.tensor;
  const Encoding &real = centred.encoding;
  auto mean = [&](const EncodedValue &values) {
    return sumAlong(tosa, values, rows.axis, 1.0 / rows.getLength(), real);
  };
  if (!op.getUncentered())
    centred = subtract(tosa, centred, mean(centred), real);
  Value variance = mean(multiply(tosa, centred, centred, real)).value;
  Value root = tosa.unary<tosa::RsqrtOp>(tosa.binary<tosa::AddOp>(
      variance, tosa.scalarLike(op.getEps(), variance)));
  return multiply(tosa, centred, centred.with(root), real);
}

/// The rows less their means, in int16 with room for any difference.
static EncodedValue centre(TosaBuilder &tosa, const Rows &rows,
                           NormalizeOp op) {
  const Encoding &from = rows.tensor.encoding;
  bool isInt8 = from.getBits() == 8;
  auto convert =
      isInt8 && isLikeU55(tosa.target) ? rescaleByProduct : rescaleAlone;
  EncodedValue input = convert(
      tosa, rows.tensor, tosa.symmetric(16, from.scale / (isInt8 ? 128 : 1)));
  if (op.getUncentered())
    return input;
  // The U55 is not known to convolve between widths.
  EncodedValue mean =
      sumAlong(tosa, isLikeU55(tosa.target) ? input : rows.tensor, rows.axis,
               1.0 / rows.getLength(), input.encoding);
  Encoding differences = input.encoding;
  differences.scale *= isInt8 ? 1 : 2;
  return subtract(tosa, input, mean, differences);
}

/// Squares and their sum have 32 bits.
static EncodedValue standardizeInteger(TosaBuilder &tosa, const Rows &rows,
                                       NormalizeOp op, const Encoding &to) {
  EncodedValue centred = centre(tosa, rows, op);
  double step = centred.encoding.scale, length = rows.getLength();

  // Squares are shifted until their sum, eps included, stays below 2^31.
  double eps = op.getEps() * length / (step * step);
  int64_t shift = std::max(
      std::ceil(std::log2((0x1p30 * length + eps) / (0x1p31 - length - 2))),
      0.0);
  // Where eps dwarfs the values, this is enough to leave nothing of them.
  static constexpr int64_t kMaxShift = 31;
  // Nothing centres the rows of a vector that is scaled to unit length, so some
  // may be quiet. Spread int8 codes have no bits that the shift could lose.
  bool mayBeQuiet = op.getUncentered() && rows.tensor.encoding.getBits() > 8 &&
                    eps < std::ldexp(length, shift);
  TosaExpr sum = sumSquares(tosa, centred, rows.axis,
                            std::min(shift, kMaxShift), mayBeQuiet);
  EncodedValue variance{
      sum, tosa.symmetric(32, std::ldexp(step * step, shift) * (1 / length))};
  double epsCode = std::max(std::round(std::ldexp(eps, -shift)), 1.0);
  variance.value = tosa.binary<tosa::AddOp>(
      variance.value, tosa.scalarLike(epsCode, variance.value));

  // Both products are of int16, which Vela fuses with their rescales. The first
  // lifts each row to about the same magnitude, and saturates only where the
  // result does.
  auto [power, mantissa] = factorInverseRoot(tosa, variance);
  double reach =
      std::min(std::sqrt(length), to.getReach()) / kLeastRootMantissa;
  EncodedValue lifted = multiply(tosa, centred, power, tosa.reaching(reach));
  return multiply(tosa, lifted, mantissa, to);
}

/// The shape of the weight and bias together, at the input's rank.
static Shape getAffineShape(NormalizeOp op) {
  Shape shape(getRank(op), 1);
  for (Value coefficient : op.getOperands().drop_front())
    shape = *broadcastShapes(shape, getShape(coefficient));
  return shape;
}

/// Sets the result from `standardized`, which is in `order`.
static void applyAffine(NormalizeOp op, const EncodedValue &standardized,
                        ArrayRef<int64_t> order, Lowering &lowering) {
  // The axes along which the coefficients vary become the channels.
  Shape affineShape = getAffineShape(op), varying;
  for (auto [axis, size] : llvm::enumerate(affineShape))
    if (size > 1)
      varying.push_back(axis);
  Shape newOrder = withAxesLast(order, varying);
  Value moved = lowering.transpose(
      lowering.reshape(standardized.value, permuteShape(getShape(op), order)),
      getReordering(order, newOrder));
  int64_t channels = countElements(affineShape);
  Shape pixels = getRowsShape(countElements(getShape(op)) / channels, channels,
                              lowering.target);

  HostTensor factors =
      getCoefficient(op.getWeight(), affineShape, 1).permuted(newOrder);
  HostTensor offsets =
      getCoefficient(op.getBias(), affineShape, 0).permuted(newOrder);
  // On the U55, the convolution keeps to int16, as that of the mean does.
  Encoding to = lowering.getEncoding(op);
  bool narrowsAfter = isLikeU55(lowering.target) && to.getBits() == 8;
  EncodedValue result = scaleChannels(
      lowering, standardized.with(lowering.reshape(moved, pixels)),
      factors.values<double>(), offsets.values<double>(),
      narrowsAfter ? lowering.symmetric(16, to.scale / 128) : to);
  if (narrowsAfter)
    result = rescaleByProduct(lowering, result, to);
  lowering.set(op, result.value, newOrder);
}

static void lowerNormalize(NormalizeOp op, Lowering &lowering) {
  Rows rows =
      lowering.getRows(op.getInput(), op.getAxes(), /*asLastAxis=*/true);
  bool hasAffine = op.getWeight() || op.getBias();
  Encoding to = lowering.getEncoding(op);
  // No standardized value exceeds the root of the row's length.
  if (hasAffine && !to.isFloat())
    to = lowering.reaching(std::sqrt(rows.getLength()));
  EncodedValue standardized = to.isFloat()
                                  ? standardizeFloat(lowering, rows, op)
                                  : standardizeInteger(lowering, rows, op, to);
  if (hasAffine)
    return applyAffine(op, standardized, rows.order, lowering);
  lowering.set(op, standardized.value, rows.order);
}

static MaybeRefusal checkNormalize(NormalizeOp op, const Target &target) {
  int64_t length = countElements(permuteShape(getShape(op), op.getAxes()));
  if (std::max(length, countElements(getAffineShape(op))) >
      target.limits.maxAxis)
    return Refusal{llvm::formatv("it normalizes more than {0} elements at once",
                                 target.limits.maxAxis),
                   "use a smaller input, or for a group norm more groups"};
  return kLegal;
}

void attachNormalizationLowerings(MLIRContext &context) {
  attachLowering<BatchNormOp, lowerBatchNorm, checkNotTraining<BatchNormOp>>(
      context);
  attachLowering<NormalizeOp, lowerNormalize, checkNormalize>(context);
}

} // namespace mlir::armedge
