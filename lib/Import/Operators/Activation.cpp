#include "Core/Recipes.h"
#include "Operators/Operators.h"
#include <cfloat>

namespace mlir::armedge {

namespace {
/// An argument that becomes one of a function's coefficients.
struct Coefficient {
  const char *name;
  std::optional<double> fallback;
};
} // namespace

static BuildFunction unary(UnaryKind kind,
                           std::vector<Coefficient> coefficients = {}) {
  return [kind, coefficients = std::move(coefficients)](Call &call) {
    SmallVector<double> values;
    for (const Coefficient &coefficient : coefficients)
      values.push_back(call.real(coefficient.name, coefficient.fallback));
    return call.unary(kind, getPromotedInput(call), values);
  };
}

static BuildFunction rounding(UnaryKind kind) {
  return [kind](Call &call) {
    Value input = call.tensor(0);
    if (!isFloatTensor(input.getType()))
      return input;
    double factor = std::pow(10.0, call.integer("decimals", 0));
    return scale(call, call.unary(kind, scale(call, input, factor)),
                 1 / factor);
  };
}

static BuildFunction clampTo(double min, std::optional<double> max) {
  return [=](Call &call) { return call.clamp(call.tensor(0), min, max); };
}

static Value buildClamp(Call &call) {
  Value result = getPromotedInput(call);
  bool isWide = call.getResultElementType().isInteger(64);
  auto isAbsent = [&](Key key) {
    int64_t limit = key.name == "min" ? INT64_MIN : INT64_MAX;
    return !call.has(key) || (isWide && call.find(key)->integer == limit);
  };
  auto isFixed = [&](Key key) {
    return isAbsent(key) || (call.find(key)->isNumber() &&
                             !(isWide && call.find(key)->isInexactAsReal()));
  };
  auto getBound = [&](Key key) {
    return isAbsent(key) ? std::nullopt : std::optional(call.real(key));
  };
  if (isAbsent("min") && isAbsent("max"))
    return result;
  if (isFixed("min") && isFixed("max"))
    return call.clamp(result, getBound("min"), getBound("max"));
  for (auto [key, kind] :
       {std::pair("min", BinaryKind::max), std::pair("max", BinaryKind::min)})
    if (!isAbsent(key))
      result = call.binary(
          kind, result,
          castTensor(call, call.value(key), call.getResultElementType()));
  return result;
}

static Value buildHardtanh(Call &call) {
  return call.clamp(call.tensor(0), call.real("min_val", -1),
                    call.real("max_val", 1));
}

static Value buildGelu(Call &call) {
  bool usesTanh = call.text("approximate") == "tanh";
  return call.unary(usesTanh ? UnaryKind::gelu_tanh : UnaryKind::gelu,
                    call.tensor(0));
}

static Value buildSelu(Call &call) {
  return call.unary(UnaryKind::elu, call.tensor(0),
                    {1.6732632423543772, 1.0507009873554805, 1});
}

static Value buildCelu(Call &call) {
  double alpha = call.real("alpha", 1);
  return call.unary(UnaryKind::elu, call.tensor(0), {alpha, 1, 1 / alpha});
}

static Value buildRrelu(Call &call) {
  call.ignore({"noise"});
  call.require(!call.flag("training"),
               "its slopes are random in training; call eval() on the model");
  double slope =
      (call.real("lower", 1.0 / 8) + call.real("upper", 1.0 / 3)) / 2;
  return call.unary(UnaryKind::leaky_relu, call.tensor(0), slope);
}

static Value buildPrelu(Call &call) {
  Value input = call.tensor(0);
  Shape shape(getRank(input), 1);
  if (shape.size() > 1)
    shape[1] = -1;
  return applySlopes(call, input, call.reshape(call.tensor(1), shape));
}

static Value buildGlu(Call &call) {
  Value input = call.tensor(0);
  int64_t axis = call.axis("dim", input, -1);
  Value values = getPart(call, input, axis, 0, 2);
  Value gates = getPart(call, input, axis, 1, 2);
  return multiply(call, values, call.unary(UnaryKind::sigmoid, gates));
}

static BuildFunction softmax(bool log) {
  return [log](Call &call) {
    call.ignore({"half_to_float"});
    Value input = getPromotedInput(call);
    Value result = call.create<SoftmaxOp>(
        call.builder.getF32Type(),
        getRank(input) == 0 ? flatten(call, input) : input,
        call.axis("dim", input), log);
    return getRank(input) == 0 ? call.squeeze(result, 0) : result;
  };
}

static Value buildIsFinite(Call &call) {
  Value input = call.cast(call.tensor(0), call.builder.getF32Type());
  return call.binary(BinaryKind::lt, call.unary(UnaryKind::abs, input),
                     call.literal(double(INFINITY)));
}

static BuildFunction test(UnaryKind kind) {
  return [kind](Call &call) {
    return call.unary(kind,
                      call.cast(call.tensor(0), call.builder.getF32Type()));
  };
}

static BuildFunction equals(double constant) {
  return [constant](Call &call) {
    return call.binary(BinaryKind::eq, call.tensor(0), call.literal(constant));
  };
}

static Value buildNanToNum(Call &call) {
  Value input = call.tensor(0), result = input;
  auto replace = [&](Value condition, double replacement) {
    result = call.where(condition, call.literal(replacement), result);
  };
  if (!isFloatTensor(input.getType()))
    return input;
  replace(call.unary(UnaryKind::isnan, input), call.real("nan", 0));
  for (auto [key, sign] : {std::pair("posinf", 1.0), std::pair("neginf", -1.0)})
    replace(call.binary(BinaryKind::eq, input, call.literal(sign * INFINITY)),
            call.real(key, sign * FLT_MAX));
  return result;
}

void addActivationOperators(OperatorTable &table) {
  using enum UnaryKind;
  // These have the same name in ATen.
  for (UnaryKind kind :
       {abs,   neg,        sign,        frac,      exp,         exp2,
        expm1, log,        log2,        log10,     log1p,       sqrt,
        rsqrt, reciprocal, sin,         cos,       tan,         asin,
        acos,  atan,       sinh,        cosh,      tanh,        asinh,
        acosh, atanh,      erf,         erfc,      erfinv,      sigmoid,
        silu,  mish,       hardsigmoid, hardswish, bitwise_not, log_sigmoid})
    table.add(stringifyUnaryKind(kind), unary(kind));
  for (UnaryKind kind : {asin, acos, atan, asinh, acosh, atanh})
    table.add(("arc" + stringifyUnaryKind(kind).drop_front()).str(),
              unary(kind));
  for (UnaryKind kind : {exp2, expm1, log1p, erf, erfc, erfinv})
    table.add(("special_" + stringifyUnaryKind(kind)).str(), unary(kind));
  table.add("absolute", unary(abs));
  table.add("negative", unary(neg));
  table.add("sgn", unary(sign));
  table.add("special_expit", unary(sigmoid));
  table.add("log_sigmoid_forward", unary(log_sigmoid));

  table.add("leaky_relu", unary(leaky_relu, {{"negative_slope", 0.01}}));
  table.add("elu",
            unary(elu, {{"alpha", 1}, {"scale", 1}, {"input_scale", 1}}));
  table.add("softplus", unary(softplus, {{"beta", 1}, {"threshold", 20}}));
  table.add("threshold", unary(threshold, {{"threshold"}, {"value"}}));
  table.add("hardshrink", unary(hardshrink, {{"lambd", 0.5}}));
  table.add("softshrink", unary(softshrink, {{"lambd", 0.5}}));
  table.add("logit special_logit", unary(logit, {{"eps", -1}}));
  table.add("gelu", buildGelu);
  table.add("selu", buildSelu);
  table.add("celu", buildCelu);
  table.add("rrelu rrelu_with_noise rrelu_with_noise_functional", buildRrelu);
  table.add("prelu", buildPrelu);
  table.add("_prelu_kernel", [](Call &call) {
    return applySlopes(call, call.tensor(0), call.tensor(1));
  });
  table.add("glu", buildGlu);

  table.add("floor", rounding(floor));
  table.add("ceil", rounding(ceil));
  table.add("round special_round", rounding(round));
  table.add("trunc fix", rounding(trunc));

  table.add("relu", clampTo(0, std::nullopt));
  table.add("relu6", clampTo(0, 6));
  table.add("hardtanh", buildHardtanh);
  table.add("clamp clip clamp_min clamp_max", buildClamp);

  table.add("softmax _softmax special_softmax", softmax(/*log=*/false));
  table.add("log_softmax _log_softmax special_log_softmax",
            softmax(/*log=*/true));

  table.add("isnan", test(isnan));
  table.add("isinf", test(isinf));
  table.add("isposinf", equals(INFINITY));
  table.add("isneginf", equals(-INFINITY));
  table.add("isfinite", buildIsFinite);
  table.add("isreal", [](Call &call) {
    return call.full(call.getSizes(call.tensor(0)), 1,
                     call.builder.getI1Type());
  });
  table.add("nan_to_num", buildNanToNum);
}

} // namespace mlir::armedge
