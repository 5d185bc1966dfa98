// Formulas on float and int32 tensors, written with C++'s operators.

#ifndef ARMEDGE_CONVERSION_RECIPES_TERM_H
#define ARMEDGE_CONVERSION_RECIPES_TERM_H

#include "Core/TosaBuilder.h"

namespace mlir::armedge {

/// The data of a `tosa.const`, or else null.
HostTensor getConstantData(Value value);
/// The value of all its elements, if they are equal.
std::optional<double> getUniformNumber(Value value);

/// A tensor of floats, of int32 or, from a comparison, of bools. The terms of a
/// formula have one rank and broadcast. Arithmetic on int32 constants is done
/// at once, and steps that change nothing are left out.
class Term {
public:
  Term(TosaBuilder &tosa, Value value) : tosa(&tosa), value(value) {}

  operator Value() const { return value; }
  TosaBuilder &getBuilder() const { return *tosa; }

  Term with(Value other) const { return {*tosa, other}; }
  /// A number that fits this term.
  Term with(double number) const {
    return with(tosa->scalarLike(number, value));
  }

  /// The value of all its elements, if it is such a constant.
  std::optional<double> getUniformValue() const {
    return getUniformNumber(value);
  }

  template <typename OpT>
  Term apply() const {
    return with(tosa->unary<OpT>(value));
  }

private:
  TosaBuilder *tosa;
  Value value;
};

/// A term, or a number that takes the type of the term that it meets.
class TermOrNumber {
public:
  TermOrNumber(Term term) : term(term) {}
  TermOrNumber(double number) : number(number) {}

  /// `other` must hold a term if this does not.
  Term meet(const TermOrNumber &other) const {
    return term ? *term : other.term->with(number);
  }

private:
  std::optional<Term> term;
  double number = 0;
};

Term operator+(TermOrNumber lhs, TermOrNumber rhs);
Term operator-(TermOrNumber lhs, TermOrNumber rhs);
Term operator*(TermOrNumber lhs, TermOrNumber rhs);
Term min(TermOrNumber lhs, TermOrNumber rhs);
Term max(TermOrNumber lhs, TermOrNumber rhs);
Term abs(Term term);
/// By products alone, so `exponent` must not be negative.
Term raise(Term x, int64_t exponent,
           function_ref<Term(Term, Term)> multiply = std::multiplies<>());
inline Term limit(Term term, TermOrNumber low, TermOrNumber high) {
  return min(max(term, low), high);
}

/// Of int32, by 0 to 31 bits.
Term operator<<(TermOrNumber lhs, TermOrNumber rhs);

// The rest serve the float target alone.

/// By the reciprocal, since TOSA has no division.
Term operator/(TermOrNumber lhs, TermOrNumber rhs);
Term operator>(TermOrNumber lhs, TermOrNumber rhs);
Term operator>=(TermOrNumber lhs, TermOrNumber rhs);
inline Term operator<(TermOrNumber lhs, TermOrNumber rhs) { return rhs > lhs; }
Term isEqual(TermOrNumber lhs, TermOrNumber rhs);
Term choose(Term condition, TermOrNumber onTrue, TermOrNumber onFalse);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_TERM_H
