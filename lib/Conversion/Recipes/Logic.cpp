#include "Recipes/Logic.h"
#include "Recipes/Arithmetic.h"
#include "Recipes/FloatFunctions.h"
#include "Recipes/Integer.h"
#include "Recipes/Table.h"
#include "armedge/Kernels/Elementwise.h"

namespace mlir::armedge {

static Encoding getConditionEncoding(TosaBuilder &tosa) {
  return Encoding::of(tosa.getIntegerType(1), tosa.target);
}

static bool holds(BinaryKind kind, double difference) {
  switch (kind) {
  case BinaryKind::eq:
    return difference == 0;
  case BinaryKind::ne:
    return difference != 0;
  case BinaryKind::lt:
    return difference < 0;
  case BinaryKind::le:
    return difference <= 0;
  case BinaryKind::gt:
    return difference > 0;
  default:
    return difference >= 0;
  }
}

static TosaExpr compareExprs(BinaryKind kind, TosaExpr x, TosaExpr y) {
  switch (kind) {
  case BinaryKind::eq:
    return isEqual(x, y);
  case BinaryKind::ne:
    return isEqual(x, y).apply<tosa::LogicalNotOp>();
  case BinaryKind::lt:
    return y > x;
  case BinaryKind::le:
    return y >= x;
  case BinaryKind::gt:
    return x > y;
  default:
    return x >= y;
  }
}

/// int8 codes with the sign of `lhs - rhs`.
static EncodedValue getDifference(TosaBuilder &tosa, const EncodedValue &lhs,
                                  const EncodedValue &rhs) {
  const Encoding &left = lhs.encoding, &right = rhs.encoding;
  Encoding saturated{tosa.getIntegerType(8), std::min(left.scale, right.scale)};
  if (left.getBits() == 32 || right.getBits() == 32) {
    TosaExpr x = toInt32(tosa, lhs),
             ordering = getOrdering(x, toInt32(tosa, rhs));
    return rescale(tosa, {ordering, {tosa.getIntegerType(32)}}, saturated);
  }
  // A table takes int8 as it is, with no pass to subtract.
  std::optional<double> code = TosaExpr(tosa, rhs.value).getUniformValue();
  if (left == right && left.getBits() == 8 && !left.isUnsigned && code &&
      countElements(rhs.getShape()) == 1)
    return {lhs.value, {left.storage, 1, int64_t(*code)}};
  return subtract(tosa, lhs, rhs, saturated);
}

EncodedValue compare(TosaBuilder &tosa, BinaryKind kind,
                     const EncodedValue &lhs, const EncodedValue &rhs) {
  Encoding condition = getConditionEncoding(tosa);
  if (tosa.target.isQuantized())
    return lookUp(tosa, getDifference(tosa, lhs, rhs), condition,
                  [&](double difference) { return holds(kind, difference); });
  auto toExpr = [&](const EncodedValue &operand) {
    return operand.encoding.isFloat() ? TosaExpr(tosa, operand.value)
                                      : toInt32(tosa, operand);
  };
  TosaExpr x = toExpr(lhs);
  return {compareExprs(kind, x, toExpr(rhs)), condition};
}

EncodedValue isNonzero(TosaBuilder &tosa, const EncodedValue &input) {
  Value zero = tosa.scalarLike(input.encoding.zeroPoint, input.value);
  return compare(tosa, BinaryKind::ne, input, input.with(zero));
}

EncodedValue logicalNot(TosaBuilder &tosa, const EncodedValue &condition) {
  if (HostTensor data = getConstantData(condition.value))
    return condition.with(tosa.constant(
        mapElements<bool>(data.cast(DType::Bool), std::logical_not<>()),
        condition.encoding.storage));
  if (!tosa.target.isQuantized())
    return condition.with(tosa.unary<tosa::LogicalNotOp>(condition.value));
  return subtract(tosa, condition.with(tosa.scalarLike(1, condition.value)),
                  condition, condition.encoding);
}

EncodedValue logicalAnd(TosaBuilder &tosa, const EncodedValue &lhs,
                        const EncodedValue &rhs) {
  if (!tosa.target.isQuantized())
    return lhs.with(tosa.binary<tosa::LogicalAndOp>(lhs.value, rhs.value));
  return multiply(tosa, lhs, rhs, lhs.encoding);
}

EncodedValue logicalOr(TosaBuilder &tosa, const EncodedValue &lhs,
                       const EncodedValue &rhs) {
  if (!tosa.target.isQuantized())
    return lhs.with(tosa.binary<tosa::LogicalOrOp>(lhs.value, rhs.value));
  return clamp(tosa, add(tosa, lhs, rhs, lhs.encoding), 0, 1);
}

/// `input` where `condition` holds, and the real number 0 elsewhere.
static EncodedValue keepWhere(TosaBuilder &tosa, const EncodedValue &condition,
                              const EncodedValue &input) {
  const Encoding &encoding = input.encoding;
  HostTensor flags = getConstantData(condition.value);
  if (!flags)
    return multiply(tosa, input, condition, encoding);
  if (HostTensor data = getConstantData(input.value))
    return input.with(tosa.constant(selectElements(
        flags.cast(DType::Bool), data,
        HostTensor::filled(data.getDType(), {}, encoding.zeroPoint))));
  return multiply(tosa, input,
                  {tosa.constant(flags, encoding.storage), {encoding.storage}},
                  encoding);
}

EncodedValue select(TosaBuilder &tosa, const EncodedValue &condition,
                    const EncodedValue &onTrue, const EncodedValue &onFalse) {
  TosaExpr yes(tosa, onTrue.value), no(tosa, onFalse.value);
  if (!tosa.target.isQuantized())
    return onTrue.with(choose({tosa, condition.value}, yes, no));
  const Encoding &encoding = onTrue.encoding;
  if (encoding.isUnsigned)
    return onTrue.with(
        select(tosa, condition, asRawCodes(onTrue), asRawCodes(onFalse)).value);

  Shape shape = getBroadcastShape(
      condition.getShape(), getBroadcastShape(getShape(yes), getShape(no)));
  EncodedValue result;
  if (no.getUniformValue() == encoding.zeroPoint) {
    result = keepWhere(tosa, condition, onTrue);
  } else {
    result = keepWhere(tosa, logicalNot(tosa, condition), onFalse);
    if (yes.getUniformValue() != encoding.zeroPoint)
      result = add(tosa, keepWhere(tosa, condition, onTrue), result, encoding);
  }
  return result.with(tosa.broadcast(result.value, shape));
}

EncodedValue convert(TosaBuilder &tosa, const EncodedValue &input, Type from,
                     Type to) {
  Encoding encoding = Encoding::of(to, tosa.target);
  if (getElementTypeOrSelf(from) == getElementTypeOrSelf(to))
    return input;
  if (getRealDType(to) == DType::Bool)
    return isNonzero(tosa, input);
  if (encoding.isFloat())
    return {tosa.castTo(toInt32(tosa, input), encoding.storage), encoding};
  if (holdsReals(to))
    return rescale(tosa, input, encoding);
  // TOSA's own cast rounds to the nearest.
  if (input.encoding.isFloat()) {
    TosaExpr whole = applyFloatUnary(UnaryKind::trunc, {}, {tosa, input.value});
    return wrapTo({tosa, tosa.castTo(whole, tosa.getIntegerType(32))},
                  encoding);
  }
  if (holdsReals(from))
    return wrapTo(truncateCodes(tosa, input), encoding);
  if (input.encoding.storage == encoding.storage)
    return {input.value, encoding};
  return wrapTo(toInt32(tosa, input), encoding);
}

} // namespace mlir::armedge
