// Arithmetic on tensors of floats, written with C++'s operators.

#ifndef ARMEDGE_IMPORT_CORE_FORMULA_H
#define ARMEDGE_IMPORT_CORE_FORMULA_H

#include "armedge/Dialect/GraphBuilder.h"

namespace mlir::armedge {

/// A tensor of floats, and the builder for what is computed from it.
class Formula {
public:
  /// Converts `tensor` to floats.
  Formula(GraphBuilder &graph, Value tensor)
      : graph(&graph), value(graph.cast(tensor, graph.builder.getF32Type())) {}

  /// A formula, or a number that meets one.
  struct Operand {
    Operand(const Formula &formula)
        : graph(formula.graph), value(formula.value) {}
    Operand(double number) : number(number) {}

    GraphBuilder *graph = nullptr;
    Value value;
    double number = 0;
  };

  operator Value() const { return value; }
  Formula with(Value other) const { return {*graph, other}; }

  Formula apply(UnaryKind kind, ArrayRef<double> coefficients = {}) const {
    return with(graph->unary(kind, value, coefficients));
  }
  Formula clamp(std::optional<double> min, std::optional<double> max) const {
    return with(graph->clamp(value, min, max));
  }
  Formula atLeast(double min) const { return clamp(min, std::nullopt); }
  Formula atMost(double max) const { return clamp(std::nullopt, max); }

  /// Gives bools.
  Value compare(BinaryKind kind, Operand other) const;
  /// This where `condition` holds, and 0 elsewhere, even for an infinity.
  Formula onlyWhere(Value condition) const;
  /// 1 below 0, and 0 elsewhere. Unlike a comparison, it does not make the
  /// quantizer stretch a range across 0.
  Formula isNegative() const { return (-apply(UnaryKind::sign)).atLeast(0); }
  /// Drops `axes`.
  Formula reduce(ReduceKind kind, ArrayRef<int64_t> axes) const;

  /// Builds `function` of this as one `armedge.pointwise`, and so as one table
  /// however long it is. It may use nothing but its argument and numbers.
  Formula applyAsOneOp(function_ref<Formula(Formula)> function) const;

  Formula operator-() const { return apply(UnaryKind::neg); }
  friend Formula operator+(Operand lhs, Operand rhs) {
    return combine(BinaryKind::add, lhs, rhs);
  }
  friend Formula operator-(Operand lhs, Operand rhs) {
    return combine(BinaryKind::sub, lhs, rhs);
  }
  friend Formula operator*(Operand lhs, Operand rhs) {
    return combine(BinaryKind::mul, lhs, rhs);
  }
  friend Formula operator/(Operand lhs, Operand rhs) {
    return combine(BinaryKind::div, lhs, rhs);
  }
  friend Formula floorDivide(Operand lhs, Operand rhs) {
    return combine(BinaryKind::floor_div, lhs, rhs);
  }
  friend Formula pow(Operand base, Operand exponent) {
    return combine(BinaryKind::pow, base, exponent);
  }
  friend Formula min(Operand lhs, Operand rhs) {
    return combine(BinaryKind::min, lhs, rhs);
  }
  friend Formula abs(Formula x) { return x.apply(UnaryKind::abs); }
  friend Formula exp(Formula x) { return x.apply(UnaryKind::exp); }
  friend Formula log(Formula x) { return x.apply(UnaryKind::log); }
  friend Formula log1p(Formula x) { return x.apply(UnaryKind::log1p); }
  friend Formula sqrt(Formula x) { return x.apply(UnaryKind::sqrt); }
  friend Formula softplus(Formula x) {
    return x.apply(UnaryKind::softplus, {1, 20});
  }
  /// `x * log(x)`, which is 0 at 0.
  friend Formula timesOwnLog(Formula x) {
    return x * log(x + (1 - abs(x.apply(UnaryKind::sign))));
  }

private:
  static Formula combine(BinaryKind kind, Operand lhs, Operand rhs);

  GraphBuilder *graph;
  Value value;
};

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_CORE_FORMULA_H
