#include "Pte/Translation.h"
#include "armedge/Dialect/Types.h"

namespace mlir::armedge::pte {

Tensor Translation::combine(BinaryKind kind, const Tensor &lhs,
                            const Tensor &rhs) {
  Shape shape = *broadcastShapes(lhs.shape, rhs.shape);
  auto apply = [&](const Twine &kernel) {
    return call(kernel, {lhs, rhs}, shape);
  };
  StringRef name = stringifyEnum(kind);
  switch (kind) {
  case BinaryKind::add:
  case BinaryKind::sub:
    return call(name + ".out", {lhs, rhs, int64_t(1)}, shape);
  case BinaryKind::mul:
  case BinaryKind::div:
  case BinaryKind::atan2:
    return apply(name + ".out");
  case BinaryKind::floor_div:
  case BinaryKind::trunc_div:
    return call("div.out_mode", {lhs, rhs, name.split('_').first.str()}, shape);
  case BinaryKind::remainder:
    // On integers, the kernel keeps the dividend's sign, as PyTorch does not.
    if (!isFloat(lhs.dtype)) {
      Tensor quotient = combine(BinaryKind::floor_div, lhs, rhs);
      return combine(BinaryKind::sub, lhs,
                     combine(BinaryKind::mul, quotient, rhs));
    }
    [[fallthrough]];
  case BinaryKind::fmod:
  case BinaryKind::bitwise_and:
  case BinaryKind::bitwise_or:
  case BinaryKind::bitwise_xor:
    return apply(name + ".Tensor_out");
  case BinaryKind::pow:
    return apply("pow.Tensor_Tensor_out");
  case BinaryKind::min:
  case BinaryKind::max:
    return apply(name + "imum.out");
  case BinaryKind::shift_left:
    return apply("bitwise_left_shift.Tensor_out");
  case BinaryKind::shift_right:
    return apply("bitwise_right_shift.Tensor_out");
  case BinaryKind::eq:
  case BinaryKind::ne:
  case BinaryKind::lt:
  case BinaryKind::le:
  case BinaryKind::gt:
  case BinaryKind::ge:
    return call(name + ".Tensor_out", {lhs, rhs}, shape, DType::Bool);
  }
  return {};
}

static DType getResultDType(Operation *op) {
  return getRealDType(op->getResult(0).getType());
}

static DType getComparisonDType(BinaryOp op) {
  DType lhs = getRealDType(op.getLhs().getType());
  DType rhs = getRealDType(op.getRhs().getType());
  if (isFloat(lhs) || isFloat(rhs))
    return DType::F32;
  return lhs == rhs ? lhs : DType::I64;
}

static Tensor translateBinary(Translation &t, BinaryOp op) {
  DType dtype = op.isComparison() ? getComparisonDType(op) : getResultDType(op);
  Tensor lhs = t.getReals(op.getLhs(), dtype);
  return t.combine(op.getKind(), lhs, t.getReals(op.getRhs(), dtype));
}

static Tensor computeHardSigmoid(Translation &t, const Tensor &x) {
  Tensor shifted = t.combine(BinaryKind::add, x, t.scalar(3));
  Tensor clamped = t.call("clamp.out", {shifted, 0.0, 6.0}, x.shape);
  return t.combine(BinaryKind::div, clamped, t.scalar(6));
}

static Tensor translateUnary(Translation &t, UnaryOp op) {
  using enum UnaryKind;
  UnaryKind kind = op.getKind();

  Tensor x = t.getReals(op.getInput(),
                        isPredicate(kind) ? DType::F32 : getResultDType(op));
  std::string kernel = (stringifyEnum(kind) + ".out").str();
  ArrayRef<double> coefficients = op.getCoefficients();
  if (llvm::is_contained({abs,         neg,   sign,  floor,      ceil, round,
                          trunc,       exp,   expm1, log,        log2, log10,
                          log1p,       sqrt,  rsqrt, reciprocal, sin,  cos,
                          tan,         asin,  acos,  atan,       sinh, cosh,
                          tanh,        asinh, acosh, atanh,      erf,  sigmoid,
                          bitwise_not, isnan, isinf},
                         kind))
    return t.call(kernel, {x}, x.shape, getResultDType(op));
  switch (kind) {
  case gelu:
  case gelu_tanh:
    return t.call("gelu.out", {x, std::string(kind == gelu ? "none" : "tanh")},
                  x.shape);
  case leaky_relu:
    return t.call(kernel, {x, coefficients[0]}, x.shape);
  case elu:
    return t.call(kernel,
                  {x, coefficients[0], coefficients[1], coefficients[2]},
                  x.shape);
  case logit:
    return t.call(kernel,
                  {x, coefficients[0] < 0 ? kNone : Argument(coefficients[0])},
                  x.shape);
  case silu:
    return t.combine(BinaryKind::mul, x, t.call("sigmoid.out", {x}, x.shape));
  case hardsigmoid:
    return computeHardSigmoid(t, x);
  case hardswish:
    return t.combine(BinaryKind::mul, x, computeHardSigmoid(t, x));
  default:
    return {};
  }
}

static Tensor translateClamp(Translation &t, ClampOp op) {
  Tensor x = t.getReals(op.getInput());
  auto getBound = [&](std::optional<double> bound) -> Argument {
    if (!bound || std::isinf(*bound))
      return kNone;
    return isFloat(x.dtype) ? Argument(*bound) : Argument(int64_t(*bound));
  };
  Argument min = getBound(op.getMin()), max = getBound(op.getMax());
  if (std::holds_alternative<std::monostate>(min) &&
      std::holds_alternative<std::monostate>(max))
    return x;
  return t.call("clamp.out", {x, min, max}, x.shape);
}

static Tensor translateWhere(Translation &t, WhereOp op) {
  DType dtype = getResultDType(op);
  Tensor condition = t.getCodes(op.getCondition());
  Tensor onTrue = t.getReals(op.getOnTrue(), dtype);
  Tensor onFalse = t.getReals(op.getOnFalse(), dtype);
  Shape shape = *broadcastShapes(condition.shape,
                                 *broadcastShapes(onTrue.shape, onFalse.shape));
  return t.call("where.self_out", {condition, onTrue, onFalse}, shape, dtype);
}

static Tensor translatePointwise(Translation &t, PointwiseOp op) {
  Block &body = op.getBody().front();
  t.bind(body.getArgument(0),
         t.method.view(t.getReals(op.getInput()), countElements(getShape(op))));
  for (Operation &inner : body.without_terminator())
    if (failed(t.translate(&inner)))
      return {};
  return t.getReals(body.getTerminator()->getOperand(0));
}

template <typename OpT>
static Tensor translateConversion(Translation &t, OpT op) {
  return t.getReals(op.getInput(), getResultDType(op));
}

void addElementwiseRules(Translation &translation) {
  translation.addRule(translateBinary);
  translation.addRule(translateClamp);
  translation.addRule(translatePointwise);
  translation.addRule(translateUnary);
  translation.addRule(translateWhere);
  translation.addRule(translateConversion<CastOp>);
  translation.addRule(translateConversion<DequantizeOp>);
  translation.addRule(translateConversion<QuantizeOp>);
  translation.addRule(translateConversion<RequantizeOp>);
  translation.addRule(translateConversion<ToCopyOp>);
}

} // namespace mlir::armedge::pte
