#include "Core/Recipes.h"
#include "Operators/Operators.h"
#include "armedge/Dialect/StoredTensor.h"
#include <cfloat>
#include <numbers>

namespace mlir::armedge {

/// An argument, converted as the result's type demands.
static Value getOperand(Call &call, Key key) {
  return castTensor(call, call.value(key), call.getResultElementType());
}

static Value combine(Call &call, BinaryKind kind, Value lhs, Value rhs) {
  Type element = call.getResultElementType();
  // On bools, PyTorch's sum and product are logical.
  if (element.isInteger(1) &&
      (kind == BinaryKind::add || kind == BinaryKind::mul))
    kind = kind == BinaryKind::add ? BinaryKind::bitwise_or
                                   : BinaryKind::bitwise_and;
  if (!isa<TensorType>(rhs.getType()))
    lhs = toTensor(call, lhs);
  return call.binary(kind, lhs, rhs, element);
}

static BuildFunction binary(BinaryKind kind) {
  return [kind](Call &call) {
    Value lhs = getOperand(call, 0);
    return combine(call, kind, lhs, getOperand(call, 1));
  };
}

static Value scaleBy(Call &call, Value value, Key factor) {
  if (!call.has(factor) || call.find(factor)->real == 1)
    return value;
  Value number = call.value(factor);
  bool isScalar = !isa<TensorType>(value.getType());
  return call.binary(BinaryKind::mul, value, number,
                     isScalar && number.getType().isF64() ? number.getType()
                                                          : Type());
}

/// Computes `first + alpha * second`, or the difference.
static BuildFunction sum(BinaryKind kind, int first, int second) {
  return [=](Call &call) {
    Value lhs = getOperand(call, first);
    return combine(call, kind, lhs,
                   scaleBy(call, getOperand(call, second), "alpha"));
  };
}

static Results buildDivide(Call &call) {
  StringRef mode = call.text("rounding_mode");
  return binary(mode == "floor"   ? BinaryKind::floor_div
                : mode == "trunc" ? BinaryKind::trunc_div
                                  : BinaryKind::div)(call);
}

/// The type in which PyTorch compares two values.
static Type getCommonType(Call &call, Value lhs, Value rhs) {
  Type left = getElementTypeOrSelf(lhs), right = getElementTypeOrSelf(rhs);
  if (isa<FloatType>(left) || isa<FloatType>(right))
    return call.builder.getF32Type();
  // Among integers, a number yields to a tensor, and a tensor of rank 0 to one
  // of a higher rank. Bools yield to all.
  auto getPriority = [](Value value) {
    return std::tuple(!getElementTypeOrSelf(value).isInteger(1),
                      isa<TensorType>(value.getType()), getRank(value) > 0);
  };
  if (left == right || getPriority(lhs) != getPriority(rhs))
    return getPriority(lhs) > getPriority(rhs) ? left : right;
  if (left.isInteger(8) && right.isInteger(8))
    return call.builder.getI16Type();
  return left.getIntOrFloatBitWidth() > right.getIntOrFloatBitWidth() ? left
                                                                      : right;
}

/// PyTorch takes a number that `type` cannot hold by its low bits.
static Value wrapLiteral(Call &call, Value literal, Type type) {
  HostTensor given = getStoredTensor(literal);
  HostTensor wrapped = given.cast(getStorageDType(type));
  if (wrapped.getElement(0) == given.getElement(0))
    return literal;
  return call.literal(int64_t(wrapped.getElement(0)));
}

static BuildFunction comparison(BinaryKind kind) {
  return [kind](Call &call) {
    Value lhs = call.tensor(0), rhs = call.value(1);
    Type common = getCommonType(call, lhs, rhs);
    lhs = call.cast(lhs, common);
    if (isLiteral(rhs) && !holdsReals(common))
      rhs = wrapLiteral(call, rhs, common);
    Value truth = call.binary(kind, lhs, castTensor(call, rhs, common));
    // In place, the result keeps the type of the tensor.
    return call.cast(truth, call.getResultElementType());
  };
}

static Value getTruth(Call &call, Key key) {
  return call.cast(call.tensor(key), call.builder.getI1Type());
}

static BuildFunction logical(BinaryKind kind) {
  return [kind](Call &call) {
    Value lhs = getTruth(call, 0);
    return call.cast(call.binary(kind, lhs, getTruth(call, 1)),
                     call.getResultElementType());
  };
}

static Value buildLogicalNot(Call &call) {
  return call.cast(call.unary(UnaryKind::bitwise_not, getTruth(call, 0)),
                   call.getResultElementType());
}

static BuildFunction choice(int condition, int onTrue, int onFalse) {
  return [=](Call &call) {
    if (!call.has(onTrue))
      return call.refuse("the size of its result depends on the data");
    Value truth = getTruth(call, condition);
    Value first = getOperand(call, onTrue), second = getOperand(call, onFalse);
    return call.create<WhereOp>(call.getResultElementType(), truth, first,
                                second);
  };
}

static Value buildLerp(Call &call) {
  Value start = getOperand(call, 0);
  Value distance = subtract(call, getOperand(call, 1), start);
  return add(call, start, multiply(call, distance, getOperand(call, 2)));
}

/// Computes `self + value * (tensor1 * tensor2)`, or with the quotient.
static BuildFunction addTerm(BinaryKind kind) {
  return [kind](Call &call) {
    Value lhs = getOperand(call, 1);
    Value term = call.binary(kind, lhs, getOperand(call, 2));
    term = scaleBy(call, term, "value");
    return add(call, getOperand(call, 0), term);
  };
}

static Value buildSquare(Call &call) {
  return combine(call, BinaryKind::pow, getOperand(call, 0),
                 call.literal(int64_t(2)));
}

static Value buildHypot(Call &call) {
  Value lhs = getOperand(call, 0), rhs = getOperand(call, 1);
  lhs = multiply(call, lhs, lhs);
  return call.unary(UnaryKind::sqrt, add(call, lhs, multiply(call, rhs, rhs)));
}

static BuildFunction logOfSum(double logOfBase) {
  return [logOfBase](Call &call) {
    Value lhs = getOperand(call, 0);
    return logAddExp(call, lhs, getOperand(call, 1), logOfBase);
  };
}

static Value buildLdexp(Call &call) {
  Value factor = call.formula(1).apply(UnaryKind::exp2);
  return multiply(call, getOperand(call, 0), factor);
}

/// A NaN loses against any number.
static BuildFunction extremeNumber(BinaryKind kind) {
  return [kind](Call &call) {
    Value lhs = getOperand(call, 0), rhs = getOperand(call, 1);
    if (!call.getResultElementType().isF32())
      return combine(call, kind, lhs, rhs);
    auto orElse = [&](Value value, Value other) {
      return call.where(call.unary(UnaryKind::isnan, value), other, value);
    };
    Value first = orElse(lhs, rhs);
    return combine(call, kind, first, orElse(rhs, lhs));
  };
}

static Value isZero(Call &call, Value value) {
  return call.binary(BinaryKind::eq, value, call.literal(0.0));
}

static Value buildHeaviside(Call &call) {
  Value input = getOperand(call, 0), atZero = getOperand(call, 1);
  Value step = call.cast(call.binary(BinaryKind::gt, input, call.literal(0.0)),
                         call.getResultElementType());
  return call.where(isZero(call, input), atZero, step);
}

/// `sin(x) / x` at `factor` times the argument.
static Value makeSinc(Call &call, double factor) {
  Value angle = scale(call, getOperand(call, 0), factor);
  Value ratio = divide(call, call.unary(UnaryKind::sin, angle), angle);
  return call.create<WhereOp>(call.getResultElementType(), isZero(call, angle),
                              call.literal(1.0), ratio);
}

/// Has the sign of `x`. Only its reciprocal tells that -0 is negative.
static Formula revealSign(Formula x) {
  return x + x.apply(UnaryKind::reciprocal);
}

/// Near a pole, codes are too coarse to be compared themselves.
static Value buildSignbit(Call &call) {
  return revealSign(call.formula(0))
      .apply(UnaryKind::sign)
      .compare(BinaryKind::lt, 0);
}

static Value buildCopysign(Call &call) {
  Value size = call.unary(UnaryKind::abs, toTensor(call, getOperand(call, 0)));
  if (!call.isTensor(1))
    return scale(call, size, std::copysign(1.0, call.real(1)));
  Value isNegative = revealSign(call.formula(1)).compare(BinaryKind::lt, 0);
  Value minus = call.literal(-1.0), plus = call.literal(1.0);
  return multiply(call, size,
                  call.create<WhereOp>(call.getResultElementType(), isNegative,
                                       minus, plus));
}

static Value buildIsClose(Call &call) {
  using enum BinaryKind;
  Formula lhs = call.formula(0), rhs = call.formula(1), gap = abs(lhs - rhs);
  Formula limit = abs(rhs) * call.real("rtol", 1e-5) + call.real("atol", 1e-8);
  // An infinity is close to itself alone.
  Value isNear = gap.compare(le, limit.atMost(FLT_MAX));
  Value result = call.binary(bitwise_or, isNear, lhs.compare(eq, rhs));
  if (!call.flag("equal_nan"))
    return result;
  Value isNan = call.unary(UnaryKind::isnan, lhs);
  isNan = call.binary(bitwise_and, isNan, call.unary(UnaryKind::isnan, rhs));
  return call.binary(bitwise_or, result, isNan);
}

static Value buildIsIn(Call &call) {
  call.ignore({"assume_unique"});
  Value values = call.tensor(0), members = flatten(call, call.tensor(1));
  int64_t axis = getRank(values);
  values = call.unsqueeze(values, axis);
  Type common = getCommonType(call, values, members);
  values = call.cast(values, common);
  bool inverts = call.flag("invert");
  Value matches = call.binary(inverts ? BinaryKind::ne : BinaryKind::eq, values,
                              call.cast(members, common));
  return call.squeeze(
      call.reduce(inverts ? ReduceKind::min : ReduceKind::max, matches, axis),
      axis);
}

/// Counts the boundaries below each value. A NaN lies above all of them.
static Value buildSearch(Call &call) {
  // The count does not depend on the order that `sorter` gives.
  call.ignore({"out_int32", "sorter"});
  Value values = call.tensor("self");
  Value boundaries =
      call.tensor(call.has("boundaries") ? "boundaries" : "sorted_sequence");
  bool isRight = call.flag("right");
  isRight |= call.text("side") == "right";
  if (!call.requireRank(boundaries, 1))
    return {};
  Type common = getCommonType(call, values, boundaries);
  int64_t axis = getRank(values);
  if (getRank(boundaries) > 1)
    boundaries = call.unsqueeze(boundaries, getRank(boundaries) - 1);
  Value column = call.unsqueeze(call.cast(values, common), axis);
  Value isBefore = call.binary(isRight ? BinaryKind::lt : BinaryKind::le,
                               column, call.cast(boundaries, common));
  Value isPassed = call.cast(call.unary(UnaryKind::bitwise_not, isBefore),
                             call.getResultElementType());
  return call.squeeze(call.reduce(ReduceKind::sum, isPassed, axis), axis);
}

/// Without `dim`, `torch.cross` takes the first axis of size 3.
static Value cross(Call &call, bool seeksAxis) {
  Value lhs = getOperand(call, 0), rhs = getOperand(call, 1);
  ArrayRef<int64_t> shape = getShape(lhs);
  int64_t found = llvm::find(shape, 3) - shape.begin();
  if (seeksAxis && !call.has("dim"))
    call.require(!ShapedType::isDynamicShape(shape.take_front(found)),
                 "its axis depends on a dynamic size; give dim");
  int64_t axis = call.axis("dim", lhs, seeksAxis ? found : -1);
  if (!call.require(getRank(lhs) == getRank(rhs),
                    "its operands differ in rank"))
    return {};
  auto rotate = [&](Value vectors, int64_t by) {
    return call.concat(
        {call.slice(vectors, axis, by, 3), call.slice(vectors, axis, 0, by)},
        axis);
  };
  auto term = [&](int64_t by) {
    Value left = rotate(lhs, by);
    return multiply(call, left, rotate(rhs, 3 - by));
  };
  Value forward = term(1);
  return subtract(call, forward, term(2));
}

static BuildFunction times(double factor) {
  return [=](Call &call) { return scale(call, getOperand(call, 0), factor); };
}

void addArithmeticOperators(OperatorTable &table) {
  table.add("add", sum(BinaryKind::add, 0, 1));
  table.add("sub subtract", sum(BinaryKind::sub, 0, 1));
  table.add("rsub", sum(BinaryKind::sub, 1, 0));
  table.add("mul multiply", binary(BinaryKind::mul));
  table.add("div divide true_divide", buildDivide);
  table.add("floor_divide", binary(BinaryKind::floor_div));
  table.add("remainder", binary(BinaryKind::remainder));
  table.add("fmod", binary(BinaryKind::fmod));
  table.add("pow float_power", binary(BinaryKind::pow));
  table.add("atan2 arctan2", binary(BinaryKind::atan2));
  table.add("minimum", binary(BinaryKind::min));
  table.add("maximum", binary(BinaryKind::max));
  table.add("fmin", extremeNumber(BinaryKind::min));
  table.add("fmax", extremeNumber(BinaryKind::max));
  table.add("heaviside", buildHeaviside);
  table.add("sinc special_sinc",
            [](Call &call) { return makeSinc(call, std::numbers::pi); });
  table.add("special_spherical_bessel_j0",
            [](Call &call) { return makeSinc(call, 1); });
  table.add("copysign", buildCopysign);
  table.add("signbit", buildSignbit);
  table.add("cross", [](Call &call) { return cross(call, true); });
  table.add("linalg_cross", [](Call &call) { return cross(call, false); });
  table.add("bucketize searchsorted", buildSearch);
  table.add("square", buildSquare);
  table.add("hypot", buildHypot);
  table.add("logaddexp", logOfSum(1));
  table.add("logaddexp2", logOfSum(std::numbers::ln2));
  table.add("ldexp", buildLdexp);
  table.add("lerp", buildLerp);
  table.add("addcmul", addTerm(BinaryKind::mul));
  table.add("addcdiv", addTerm(BinaryKind::div));
  table.add("deg2rad", times(std::numbers::pi / 180));
  table.add("rad2deg", times(180 / std::numbers::pi));

  table.add("eq", comparison(BinaryKind::eq));
  table.add("ne not_equal", comparison(BinaryKind::ne));
  table.add("lt less", comparison(BinaryKind::lt));
  table.add("le less_equal", comparison(BinaryKind::le));
  table.add("gt greater", comparison(BinaryKind::gt));
  table.add("ge greater_equal", comparison(BinaryKind::ge));
  table.add("isclose", buildIsClose);
  table.add("isin", buildIsIn);

  table.add("bitwise_and __and__", binary(BinaryKind::bitwise_and));
  table.add("bitwise_or __or__", binary(BinaryKind::bitwise_or));
  table.add("bitwise_xor __xor__", binary(BinaryKind::bitwise_xor));
  table.add("bitwise_left_shift __lshift__", binary(BinaryKind::shift_left));
  table.add("bitwise_right_shift __rshift__", binary(BinaryKind::shift_right));
  table.add("logical_and", logical(BinaryKind::bitwise_and));
  table.add("logical_or", logical(BinaryKind::bitwise_or));
  table.add("logical_xor", logical(BinaryKind::bitwise_xor));
  table.add("logical_not", buildLogicalNot);

  table.add("where", choice(0, 1, 2));
  table.add("masked_fill", choice(1, 2, 0));
}

} // namespace mlir::armedge
