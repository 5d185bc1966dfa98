// Arithmetic on complex tensors, part by part. In this file, a null part is 0.

#include "Operators/Complex.h"
#include "Core/Recipes.h"
#include "Layers/Einsum.h"

namespace mlir::armedge {

ComplexTensor getComplexOperand(Call &call, Key key) {
  SmallVector<Value> parts = call.tensors(key);
  return ComplexTensor{parts.front(), parts.size() > 1 ? parts.back() : Value()}
      .map([&](Value part) {
        return call.cast(part, call.builder.getF32Type());
      });
}

Results getComplexResults(Call &call, ComplexTensor result) {
  if (call.getNumResults() == 1)
    return result.real;
  Results parts{result.real, result.imaginary};
  Sizes sizes = getBroadcastSizes(
      call, llvm::filter_to_vector(parts, [](Value part) { return part; }));
  for (Value &part : parts)
    part = part ? broadcastTo(call, part, sizes)
                : call.full(sizes, 0, call.builder.getF32Type());
  return parts;
}

namespace {
/// The arithmetic of one call.
struct ComplexMath {
  using Product = Value (*)(NodeBuilder &, Value, Value);

  /// Leaves out a real part that is known to be 0, as in `1j * phase`.
  ComplexTensor getOperand(Key key) const {
    ComplexTensor z = getComplexOperand(call, key);
    auto full = z.real.getDefiningOp<FullOp>();
    return z.imaginary && full && full.getValue() == 0
               ? ComplexTensor{nullptr, z.imaginary}
               : z;
  }

  Value negate(Value x) const {
    return x ? call.unary(UnaryKind::neg, x) : nullptr;
  }
  Value plus(Value x, Value y) const {
    if (x && y)
      return add(call, x, y);
    return x ? x : y;
  }
  ComplexTensor plus(ComplexTensor x, ComplexTensor y) const {
    return {plus(x.real, y.real), plus(x.imaginary, y.imaginary)};
  }
  Value minus(Value x, Value y) const {
    return x && y ? subtract(call, x, y) : plus(x, negate(y));
  }
  Value apply(Product product, Value x, Value y) const {
    return x && y ? product(call, x, y) : nullptr;
  }

  ComplexTensor times(ComplexTensor x, ComplexTensor y,
                      Product product = multiply) const {
    // The sign of a conjugate goes into the sums, so `z * z.conj()` has
    // squares.
    Operation *last = y.imaginary ? y.imaginary.getDefiningOp() : nullptr;
    while (isa_and_present<AliasOp, CloneOp>(last))
      last = last->getOperand(0).getDefiningOp();
    auto negation = dyn_cast_if_present<UnaryOp>(last);
    bool isConjugate = negation && negation.getKind() == UnaryKind::neg;
    if (isConjugate)
      y.imaginary = negation.getInput();
    std::array terms{apply(product, x.real, y.real),
                     apply(product, x.imaginary, y.imaginary),
                     apply(product, x.imaginary, y.real),
                     apply(product, x.real, y.imaginary)};
    if (isConjugate)
      return {plus(terms[0], terms[1]), minus(terms[2], terms[3])};
    return {minus(terms[0], terms[1]), plus(terms[2], terms[3])};
  }

  ComplexTensor conjugate(ComplexTensor z) const {
    return {z.real, negate(z.imaginary)};
  }

  Value getPower(ComplexTensor z) const {
    Value first = apply(multiply, z.real, z.real);
    return plus(first, apply(multiply, z.imaginary, z.imaginary));
  }
  Value getMagnitude(ComplexTensor z) const {
    return call.unary(UnaryKind::sqrt, getPower(z));
  }
  Value getAngle(ComplexTensor z) const {
    Value zero = call.literal(0.0);
    return call.binary(BinaryKind::atan2, z.imaginary ? z.imaginary : zero,
                       z.real ? z.real : zero);
  }

  ComplexTensor over(ComplexTensor x, ComplexTensor y) const {
    if (y.imaginary)
      return over(times(x, conjugate(y)), {getPower(y)});
    return {apply(divide, x.real, y.real), apply(divide, x.imaginary, y.real)};
  }

  /// A null `magnitude` is 1.
  ComplexTensor fromPolar(Value magnitude, Value angle) const {
    if (!angle)
      return {magnitude};
    ComplexTensor unit{call.unary(UnaryKind::cos, angle),
                       call.unary(UnaryKind::sin, angle)};
    return magnitude ? times({magnitude}, unit) : unit;
  }

  ComplexTensor raise(ComplexTensor z, double exponent) const {
    if (exponent == 2)
      return times(z, z);
    Value size =
        call.binary(BinaryKind::pow, getMagnitude(z), call.literal(exponent));
    return fromPolar(size, scale(call, getAngle(z), exponent));
  }

  Call &call;
};
} // namespace

/// `function` gets the first operand.
static BuildFunction onComplex(
    const std::function<ComplexTensor(ComplexMath, ComplexTensor)> &function) {
  return [function](Call &call) {
    ComplexMath math{call};
    return getComplexResults(call, function(math, math.getOperand(0)));
  };
}

/// Computes `first + sign * alpha * second`.
static BuildFunction sumOfComplex(double sign, int first, int second) {
  return [=](Call &call) {
    ComplexMath math{call};
    ComplexTensor x = getComplexOperand(call, first);
    ComplexTensor y = getComplexOperand(call, second);
    if (call.has("alpha"))
      y = math.times(y, getComplexOperand(call, "alpha"));
    auto combine = [&](Value lhs, Value rhs) {
      return sign > 0 ? math.plus(lhs, rhs) : math.minus(lhs, rhs);
    };
    return getComplexResults(
        call, {combine(x.real, y.real), combine(x.imaginary, y.imaginary)});
  };
}

static ComplexTensor multiplyComplexMatrices(ComplexMath math,
                                             ComplexTensor z) {
  return math.times(z, math.getOperand(1), multiplyMatrices);
}

static ComplexTensor applyComplexLinear(ComplexMath math, ComplexTensor z) {
  z = math.times(
      z, math.getOperand(1), [](NodeBuilder &node, Value input, Value weight) {
        return getRank(weight) == 1 ? multiplyAnyRank(node, input, weight)
                                    : node.linear(input, weight);
      });
  return math.call.has("bias") ? math.plus(z, math.getOperand("bias")) : z;
}

/// Computes `beta * self + alpha * product`.
static ComplexTensor addComplexProduct(ComplexMath math, ComplexTensor z) {
  ComplexTensor product =
      math.times(math.getOperand(1), math.getOperand(2), multiplyMatrices);
  if (math.call.has("alpha"))
    product = math.times(product, math.getOperand("alpha"));
  if (math.call.has("beta"))
    z = math.times(z, math.getOperand("beta"));
  return math.plus(product, z);
}

/// There is a real einsum for each choice of one part from every operand.
static Results buildComplexEinsum(Call &call) {
  static constexpr size_t kMaxOperands = 6;
  call.ignore({"path"});
  SmallVector<Value> parts = call.tensors("tensors");
  if (call.isRefused())
    return {};
  ArrayRef<pt2::Argument> operands = call.find("tensors")->items;
  if (!call.require(operands.size() > 1 && operands.size() <= kMaxOperands &&
                        parts.size() == 2 * operands.size(),
                    "it takes two to six tensors that are all complex"))
    return {};
  ComplexMath math{call};
  ComplexTensor sum;
  for (unsigned choice : llvm::seq(1U << operands.size())) {
    SmallVector<Value> factors;
    for (size_t index : llvm::seq(operands.size()))
      factors.push_back(parts[2 * index + (choice >> index & 1)]);
    Value term = einsum(call, call.text("equation"), factors);
    if (call.isRefused())
      return {};
    int powerOfI = llvm::popcount(choice) % 4;
    Value &part = powerOfI % 2 == 0 ? sum.real : sum.imaginary;
    part = powerOfI < 2 ? math.plus(part, term) : math.minus(part, term);
  }
  return getComplexResults(call, sum);
}

static ComplexTensor getComplexSign(ComplexMath math, ComplexTensor z) {
  return math.over(
      z, {math.call.clamp(math.getMagnitude(z),
                          std::numeric_limits<float>::min(), std::nullopt)});
}

static ComplexTensor exponentiateComplex(ComplexMath math, ComplexTensor z) {
  return math.fromPolar(
      z.real ? math.call.unary(UnaryKind::exp, z.real) : nullptr, z.imaginary);
}

void addComplexOverloads(OperatorTable &table) {
  using Math = ComplexMath;
  using Z = ComplexTensor;
  table.add("add", sumOfComplex(1, 0, 1));
  table.add("sub subtract", sumOfComplex(-1, 0, 1));
  table.add("rsub", sumOfComplex(-1, 1, 0));
  table.add("mul multiply", onComplex([](Math math, Z z) {
              return math.times(z, math.getOperand(1));
            }));
  table.add("div divide true_divide", onComplex([](Math math, Z z) {
              return math.over(z, math.getOperand(1));
            }));
  table.add("reciprocal", onComplex([](Math math, Z z) {
              return math.over(math.conjugate(z), {math.getPower(z)});
            }));
  table.add("matmul mm bmm", onComplex(multiplyComplexMatrices));
  table.add("linear", onComplex(applyComplexLinear));
  table.add("addmm baddbmm", onComplex(addComplexProduct));
  table.add("einsum", buildComplexEinsum);
  table.add("pow", onComplex([](Math math, Z z) {
              return math.raise(z, math.call.real(1));
            }));
  table.add("square",
            onComplex([](Math math, Z z) { return math.raise(z, 2); }));
  table.add("sqrt",
            onComplex([](Math math, Z z) { return math.raise(z, 0.5); }));
  table.add("exp", onComplex(exponentiateComplex));
  table.add("log", onComplex([](Math math, Z z) {
              return Z{math.call.unary(UnaryKind::log, math.getMagnitude(z)),
                       math.getAngle(z)};
            }));
  table.add("abs absolute",
            onComplex([](Math math, Z z) { return Z{math.getMagnitude(z)}; }));
  table.add("sgn", onComplex(getComplexSign));
}

/// A real number has the angle 0 or pi, and -0 counts as positive.
static Value buildAngle(Call &call) {
  ComplexMath math{call};
  ComplexTensor z = getComplexOperand(call, 0);
  if (!z.imaginary)
    z.real = call.where(call.binary(BinaryKind::eq, z.real, call.literal(0.0)),
                        call.literal(1.0), z.real);
  return math.getAngle(z);
}

static Results buildConjugate(Call &call) {
  if (call.getNumResults() == 1)
    return call.tensor(0);
  return getComplexResults(
      call, ComplexMath{call}.conjugate(getComplexOperand(call, 0)));
}

void addComplexOperators(OperatorTable &table) {
  table.add("complex", [](Call &call) {
    return getComplexResults(call, {call.tensor(0), call.tensor(1)});
  });
  table.add("polar", [](Call &call) {
    Value magnitude = call.tensor(0);
    return getComplexResults(
        call, ComplexMath{call}.fromPolar(magnitude, call.tensor(1)));
  });
  table.addView("view_as_complex", [](Call &call) {
    return getComplexResults(call,
                             ComplexTensor::fromPairs(call, call.tensor(0)));
  });
  table.addView("view_as_real", [](Call &call) {
    return getComplexOperand(call, 0).toPairs(call);
  });
  // The operand of these two is that part already.
  table.addView("real imag", [](Call &call) { return call.tensor(0); });
  table.addView("conj _conj", buildConjugate);
  table.add("conj_physical _conj_physical", buildConjugate);
  table.add("angle", buildAngle);
}

} // namespace mlir::armedge
