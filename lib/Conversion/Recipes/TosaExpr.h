// Formulas on float and int32 tensors, written with C++'s operators.

#ifndef ARMEDGE_CONVERSION_RECIPES_TOSAEXPR_H
#define ARMEDGE_CONVERSION_RECIPES_TOSAEXPR_H

#include "Core/TosaBuilder.h"

namespace mlir::armedge {

/// The data of a `tosa.const`, or else null.
HostTensor getConstantData(Value value);
/// The value of all its elements, if they are equal.
std::optional<double> getUniformNumber(Value value);

/// A tensor of floats, of int32 or, from a comparison, of bools. The parts of a
/// formula have one rank and broadcast. Arithmetic on int32 constants is done
/// at once, and steps that change nothing are left out.
class TosaExpr {
public:
  TosaExpr(TosaBuilder &tosa, Value value) : tosa(&tosa), value(value) {}

  operator Value() const { return value; }
  TosaBuilder &getBuilder() const { return *tosa; }

  TosaExpr with(Value other) const { return {*tosa, other}; }
  /// A number that fits this expression.
  TosaExpr with(double number) const {
    return with(tosa->scalarLike(number, value));
  }

  /// The value of all its elements, if it is such a constant.
  std::optional<double> getUniformValue() const {
    return getUniformNumber(value);
  }

  template <typename OpT>
  TosaExpr apply() const {
    return with(tosa->unary<OpT>(value));
  }

private:
  TosaBuilder *tosa;
  Value value;
};

/// An expression, or a number that takes the type of the expression that it
/// meets.
class ExprOrNumber {
public:
  ExprOrNumber(TosaExpr expr) : expr(expr) {}
  ExprOrNumber(double number) : number(number) {}

  /// `other` must hold an expression if this does not.
  TosaExpr meet(const ExprOrNumber &other) const {
    return expr ? *expr : other.expr->with(number);
  }

private:
  std::optional<TosaExpr> expr;
  double number = 0;
};

TosaExpr operator+(ExprOrNumber lhs, ExprOrNumber rhs);
TosaExpr operator-(ExprOrNumber lhs, ExprOrNumber rhs);
TosaExpr operator*(ExprOrNumber lhs, ExprOrNumber rhs);
TosaExpr min(ExprOrNumber lhs, ExprOrNumber rhs);
TosaExpr max(ExprOrNumber lhs, ExprOrNumber rhs);
TosaExpr abs(TosaExpr expr);
/// It uses products alone, so `exponent` must not be negative.
TosaExpr raise(
    TosaExpr x, int64_t exponent,
    function_ref<TosaExpr(TosaExpr, TosaExpr)> multiply = std::multiplies<>());
inline TosaExpr limit(TosaExpr expr, ExprOrNumber low, ExprOrNumber high) {
  return min(max(expr, low), high);
}

/// Shifts int32 by 0 to 31 bits.
TosaExpr operator<<(ExprOrNumber lhs, ExprOrNumber rhs);

// The rest serve the float target alone.

/// Multiplies by the reciprocal, since TOSA has no division.
TosaExpr operator/(ExprOrNumber lhs, ExprOrNumber rhs);
TosaExpr operator>(ExprOrNumber lhs, ExprOrNumber rhs);
TosaExpr operator>=(ExprOrNumber lhs, ExprOrNumber rhs);
inline TosaExpr operator<(ExprOrNumber lhs, ExprOrNumber rhs) {
  return rhs > lhs;
}
TosaExpr isEqual(ExprOrNumber lhs, ExprOrNumber rhs);
TosaExpr choose(TosaExpr condition, ExprOrNumber onTrue, ExprOrNumber onFalse);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_TOSAEXPR_H
