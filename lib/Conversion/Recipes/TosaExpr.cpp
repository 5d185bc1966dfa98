#include "Recipes/TosaExpr.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Kernels/Elementwise.h"

namespace mlir::armedge {

HostTensor getConstantData(Value value) {
  auto constant = value.getDefiningOp<tosa::ConstOp>();
  return constant ? loadTensor(constant.getValues()) : HostTensor();
}

std::optional<double> getUniformNumber(Value value) {
  auto constant = value.getDefiningOp<tosa::ConstOp>();
  if (!constant || !constant.getValues().isSplat())
    return std::nullopt;
  return getConstantData(value).getElement(0);
}

static Shape getCommonShape(Value lhs, Value rhs) {
  return getBroadcastShape(getShape(lhs), getShape(rhs));
}

/// `identity` is the right operand that leaves the left one as it is.
template <typename OpT, typename Fold>
static TosaExpr combine(ExprOrNumber left, ExprOrNumber right,
                        std::optional<double> identity, Fold fold) {
  TosaExpr lhs = left.meet(right), rhs = right.meet(left);
  TosaBuilder &tosa = lhs.getBuilder();
  Shape shape = getCommonShape(lhs, rhs);
  if (identity && rhs.getUniformValue() == identity &&
      getShape(lhs) == ArrayRef(shape))
    return lhs;
  HostTensor first = getConstantData(lhs), second = getConstantData(rhs);
  if (first && second && first.getDType() == DType::I32)
    return lhs.with(tosa.constant(
        zipElements<int32_t>(first, second, [&](int64_t a, int64_t b) {
          return int32_t(fold(a, b));
        })));

  // The NPU repeats only one operand.
  if (tosa.target.isEthosU() && getShape(rhs) != ArrayRef(shape))
    lhs = lhs.with(tosa.broadcast(lhs, shape));
  if constexpr (std::is_same_v<OpT, tosa::MulOp>)
    return lhs.with(tosa.multiply(lhs, rhs));
  else
    return lhs.with(tosa.binary<OpT>(lhs, rhs));
}

TosaExpr operator+(ExprOrNumber lhs, ExprOrNumber rhs) {
  return combine<tosa::AddOp>(lhs, rhs, 0, std::plus<>());
}

TosaExpr operator-(ExprOrNumber lhs, ExprOrNumber rhs) {
  return combine<tosa::SubOp>(lhs, rhs, 0, std::minus<>());
}

TosaExpr operator*(ExprOrNumber lhs, ExprOrNumber rhs) {
  return combine<tosa::MulOp>(lhs, rhs, 1, std::multiplies<>());
}

TosaExpr operator<<(ExprOrNumber lhs, ExprOrNumber rhs) {
  return combine<tosa::LogicalLeftShiftOp>(
      lhs, rhs, 0, [](int64_t a, int64_t b) { return a << b; });
}

TosaExpr min(ExprOrNumber lhs, ExprOrNumber rhs) {
  return combine<tosa::MinimumOp>(
      lhs, rhs, {}, [](int64_t a, int64_t b) { return std::min(a, b); });
}

TosaExpr max(ExprOrNumber lhs, ExprOrNumber rhs) {
  return combine<tosa::MaximumOp>(
      lhs, rhs, {}, [](int64_t a, int64_t b) { return std::max(a, b); });
}

TosaExpr abs(TosaExpr expr) {
  HostTensor data = getConstantData(expr);
  return data && data.getDType() == DType::I32 ? max(expr, 0 - expr)
                                               : expr.apply<tosa::AbsOp>();
}

TosaExpr raise(TosaExpr x, int64_t exponent,
               function_ref<TosaExpr(TosaExpr, TosaExpr)> multiply) {
  if (exponent <= 1)
    return exponent == 1 ? x : x * 0 + 1;
  TosaExpr root = raise(x, exponent / 2, multiply),
           square = multiply(root, root);
  return exponent % 2 ? multiply(square, x) : square;
}

TosaExpr operator/(ExprOrNumber lhs, ExprOrNumber rhs) {
  TosaExpr divisor = rhs.meet(lhs);
  if (std::optional<double> number = divisor.getUniformValue())
    return lhs.meet(rhs) * divisor.with(1 / *number);
  return divisor.apply<tosa::ReciprocalOp>() * lhs;
}

template <typename OpT>
static TosaExpr compareWith(ExprOrNumber left, ExprOrNumber right) {
  TosaExpr lhs = left.meet(right), rhs = right.meet(left);
  TosaBuilder &tosa = lhs.getBuilder();
  return lhs.with(tosa.create<OpT>(getCommonShape(lhs, rhs),
                                   tosa.getIntegerType(1), Value(lhs),
                                   Value(rhs)));
}

TosaExpr operator>(ExprOrNumber lhs, ExprOrNumber rhs) {
  return compareWith<tosa::GreaterOp>(lhs, rhs);
}

TosaExpr operator>=(ExprOrNumber lhs, ExprOrNumber rhs) {
  return compareWith<tosa::GreaterEqualOp>(lhs, rhs);
}

TosaExpr isEqual(ExprOrNumber lhs, ExprOrNumber rhs) {
  return compareWith<tosa::EqualOp>(lhs, rhs);
}

TosaExpr choose(TosaExpr condition, ExprOrNumber onTrue, ExprOrNumber onFalse) {
  Value yes = onTrue.meet(onFalse), no = onFalse.meet(onTrue);
  return condition.with(condition.getBuilder().create<tosa::SelectOp>(
      getBroadcastShape(getShape(condition), getCommonShape(yes, no)),
      getElementTypeOrSelf(yes), Value(condition), yes, no));
}

} // namespace mlir::armedge
