#include "Core/Recipes.h"
#include "Onnx/Operators/Operators.h"
#include <cfloat>

namespace mlir::armedge::from_onnx {

static BuildFunction applying(UnaryKind kind) {
  return [kind](Node &node) { return node.unary(kind, node.tensor(0)); };
}

static Value buildGelu(Node &node, Value input) {
  bool isExact = node.choice("approximate", {"none", "tanh"}) == "none";
  return node.unary(isExact ? UnaryKind::gelu : UnaryKind::gelu_tanh, input);
}

static Value buildSwish(Node &node, Value input) {
  double alpha = node.real("alpha", 1);
  if (alpha == 1)
    return node.unary(UnaryKind::silu, input);
  return multiply(node, input,
                  node.unary(UnaryKind::sigmoid, scale(node, input, alpha)));
}

static Value buildHardSigmoid(Node &node) {
  double alpha = node.real("alpha", 0.2), beta = node.real("beta", 0.5);
  if (std::abs(alpha * 6 - 1) < 1e-6 && beta == 0.5)
    return node.unary(UnaryKind::hardsigmoid, node.tensor(0));
  return node.clamp(
      add(node, scale(node, node.tensor(0), alpha), node.literal(beta)), 0, 1);
}

static Value buildPRelu(Node &node) {
  Value input = node.tensor(0), slopes = node.operand(1, getRank(input));
  if (!isa<TensorType>(slopes.getType()) && isFloatTensor(input.getType()))
    return node.unary(UnaryKind::leaky_relu, input, node.real(1));
  return applySlopes(node, input, slopes);
}

static Value buildShrink(Node &node) {
  Value input = node.tensor(0);
  double bias = node.real("bias", 0), lambda = node.real("lambd", 0.5);
  Value kept = node.unary(UnaryKind::hardshrink, input, lambda);
  if (bias == 0)
    return kept;
  return subtract(node, kept,
                  scale(node, node.unary(UnaryKind::sign, kept), bias));
}

static Value buildClip(Node &node) {
  Value result = node.tensor(0);
  std::optional<double> bounds[2];
  for (int side : {0, 1})
    if (node.findConstant(side + 1))
      if (double bound = node.real(side + 1); std::abs(bound) < FLT_MAX)
        bounds[side] = bound;
  // Where the bounds cross, the upper one wins.
  if (node.has(1) && !node.findConstant(1))
    result = node.binary(BinaryKind::max, result, node.tensor(1));
  if (bounds[0] || bounds[1])
    result = node.clamp(result, bounds[0], bounds[1]);
  if (node.has(2) && !node.findConstant(2))
    result = node.binary(BinaryKind::min, result, node.tensor(2));
  return result;
}

static Value buildIsInf(Node &node) {
  Value input = node.tensor(0);
  bool below = node.flag("detect_negative", true);
  bool above = node.flag("detect_positive", true);
  if (below && above)
    return node.unary(UnaryKind::isinf, input);
  double infinity = INFINITY;
  return node.binary(below || above ? BinaryKind::eq : BinaryKind::gt, input,
                     node.literal(below ? -infinity : infinity));
}

/// Before opset 13, all axes from the given one on count as one.
static Value alongAxis(Node &node, function_ref<Value(Value, int64_t)> build) {
  Value input = node.tensor(0);
  bool mergesAxes = node.getOpset() < 13;
  int64_t axis = node.axis(input, mergesAxes ? 1 : -1);
  if (!mergesAxes || node.isRefused())
    return build(input, axis);
  int64_t size = countElements(getShape(input).drop_front(axis));
  if (size == getShape(input)[axis])
    return build(input, axis);
  Value rows = replaceAxes(node, input, axis, getRank(input) - axis,
                           getConstantSize(node, size));
  return node.reshape(build(rows, axis), getShape(input));
}

static BuildFunction softmax(bool isLog) {
  return [isLog](Node &node) {
    return alongAxis(node, [&](Value input, int64_t axis) {
      return node.create<SoftmaxOp>(node.builder.getF32Type(), input, axis,
                                    isLog);
    });
  };
}

static Value buildHardmax(Node &node) {
  return alongAxis(node, [&](Value input, int64_t axis) {
    Value winner = node.create<ArgmaxOp>(node.builder.getI64Type(), input, axis,
                                         /*smallest=*/false);
    return node.cast(
        node.binary(BinaryKind::eq, winner, countAlong(node, input, axis)),
        node.builder.getF32Type());
  });
}

static Results buildDropout(Node &node) {
  node.ignore({"ratio", "seed"});
  node.item(1);
  node.require(node.real(2, 0) == 0 || node.real(1, 0.5) == 0,
               "it was exported in training mode; call model.eval() first");
  Results results = node.item(0);
  if (node.isUsed(1))
    results.push_back(
        node.full(node.getSizes(node.shapeOf(0)), 1, node.builder.getI1Type()));
  return results;
}

void addActivationRows(OperatorTable &table) {
  using enum UnaryKind;
  for (StringRef name :
       {"Abs",   "Acos",  "Acosh",      "Asin",  "Asinh",   "Atan",
        "Atanh", "Ceil",  "Cos",        "Cosh",  "Erf",     "Exp",
        "Expm1", "Floor", "HardSwish",  "IsNaN", "Log",     "Log1p",
        "Mish",  "Neg",   "Reciprocal", "Round", "Sigmoid", "Sign",
        "Sin",   "Sinh",  "Sqrt",       "Tan",   "Tanh"})
    table.add(name, applying(*symbolizeUnaryKind(name.lower())));
  table.add("Not BitwiseNot", applying(bitwise_not));
  table.add("IsInf", buildIsInf);

  auto addFunction = [&](StringRef name, Value (*build)(Node &, Value)) {
    table.add(name,
              [build](Node &node) { return build(node, node.tensor(0)); });
  };
  addFunction("Relu", [](Node &node, Value input) {
    return node.clamp(input, 0, std::nullopt);
  });
  addFunction("LeakyRelu", [](Node &node, Value input) {
    return node.unary(leaky_relu, input, node.real("alpha", 0.01));
  });
  addFunction("ThresholdedRelu", [](Node &node, Value input) {
    return node.unary(threshold, input, {node.real("alpha", 1), 0});
  });
  addFunction("Elu", [](Node &node, Value input) {
    return node.unary(elu, input, {node.real("alpha", 1), 1, 1});
  });
  addFunction("Selu", [](Node &node, Value input) {
    return node.unary(
        elu, input,
        {node.real("alpha", 1.67326319), node.real("gamma", 1.05070102), 1});
  });
  addFunction("Celu", [](Node &node, Value input) {
    double alpha = node.real("alpha", 1);
    return node.unary(elu, input, {alpha, 1, 1 / alpha});
  });
  addFunction("Softplus", [](Node &node, Value input) {
    // From 20 on, a float cannot tell it from its input.
    return node.unary(softplus, input, {1, 20});
  });
  addFunction("Softsign", [](Node &node, Value input) {
    return divide(node, input,
                  add(node, node.unary(abs, input), node.literal(1.0)));
  });
  addFunction("Gelu com.microsoft.Gelu", buildGelu);
  addFunction("Swish", buildSwish);
  addFunction("GeGLU", [](Node &node, Value input) {
    Value gate = buildGelu(node, input);
    return multiply(node, gate, node.tensor(1));
  });
  addFunction("SwiGLU", [](Node &node, Value input) {
    Value gate = buildSwish(node, input);
    return multiply(node, gate, node.tensor(1));
  });
  table.add("HardSigmoid", buildHardSigmoid);
  table.add("PRelu", buildPRelu);
  table.add("Shrink", buildShrink);
  table.add("Clip", buildClip);
  table.add("Softmax", softmax(/*isLog=*/false));
  table.add("LogSoftmax", softmax(/*isLog=*/true));
  table.add("Hardmax", buildHardmax);
  table.add("Dropout", buildDropout);
}

} // namespace mlir::armedge::from_onnx
