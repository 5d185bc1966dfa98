// Operators that work element by element, and those that change a type.

#include "Core/Recipes.h"
#include "Tflite/Node.h"

namespace mlir::armedge::tflite {

namespace {
/// The options of these operators hold one field, or have it first.
enum class ElementSlot { Activation = 0, Alpha = 0, Approximate = 0 };

using ElementFunction = std::function<Value(Node &, ArrayRef<Value>)>;
} // namespace

/// `build` gets `count` operands, in the order of axes that they came in.
static NodeFunction elementwise(size_t count, const ElementFunction &build) {
  return [=](Node &node) {
    SmallVector<Value> operands;
    for (size_t index : llvm::seq(count))
      operands.push_back(node.tensor(index));
    Layout layout = Layout::of(operands);
    for (Value &operand : operands)
      operand = layout.enter(node, operand);
    return layout.leave(node, build(node, operands));
  };
}

static NodeFunction unaryNode(UnaryKind kind,
                              const SmallVector<double> &coefficients = {}) {
  return elementwise(1, [=](Node &node, ArrayRef<Value> x) {
    return node.unary(kind, x[0], coefficients);
  });
}

static NodeFunction binaryNode(BinaryKind kind) {
  return elementwise(2, [=](Node &node, ArrayRef<Value> x) {
    return node.binary(kind, x[0], x[1]);
  });
}

static NodeFunction arithmeticNode(BinaryKind kind) {
  return elementwise(2, [=](Node &node, ArrayRef<Value> x) {
    bool truncates = kind == BinaryKind::div && !isFloatTensor(x[0].getType());
    return node.activate(
        node.binary(truncates ? BinaryKind::trunc_div : kind, x[0], x[1]),
        ElementSlot::Activation);
  });
}

static NodeFunction clampNode(double min, std::optional<double> max) {
  return elementwise(1, [=](Node &node, ArrayRef<Value> x) {
    return node.clamp(x[0], min, max);
  });
}

static Value buildSquaredDifference(Node &node, ArrayRef<Value> x) {
  Value difference = subtract(node, x[0], x[1]);
  if (findScaleType(x[0]) && findScaleType(x[1])) {
    QuantParams lhs = QuantParams::of(findScaleType(x[0]));
    QuantParams rhs = QuantParams::of(findScaleType(x[1]));
    double reach =
        std::max(lhs.dequantize(lhs.maxCode) - rhs.dequantize(rhs.minCode),
                 rhs.dequantize(rhs.maxCode) - lhs.dequantize(lhs.minCode));
    difference =
        roundTo(node, difference, getWideType(node, reach / INT16_MAX));
  }
  return multiply(node, difference, difference);
}

/// One of the two terms is always 0, so the result is rounded only once.
static Value buildParametricRelu(Node &node, ArrayRef<Value> x) {
  Value negative = multiply(node, node.clamp(x[0], std::nullopt, 0), x[1]);
  return add(node, node.clamp(x[0], 0, std::nullopt),
             roundTo(node, negative, node.resultTypes.front()));
}

static Value buildAddN(Node &node) {
  SmallVector<Value> terms = node.tensors();
  Value sum = terms.front();
  for (Value term : llvm::drop_begin(terms))
    sum = add(node, sum, term);
  return sum;
}

/// Unlike its successor, it takes a vector of conditions for the first axis.
static Value buildFirstSelect(Node &node) {
  Value condition = node.tensor(0), onTrue = node.tensor(1);
  if (getRank(condition) == 1 && getRank(onTrue) > 1) {
    Shape shape(getRank(onTrue), 1);
    shape.front() = getShape(condition).front();
    condition = regroup(node, condition, shape);
  }
  return node.where(condition, onTrue, node.tensor(2));
}

/// Whether the numbers that `entry` stores are those that it stands for.
static bool holdsItsValues(const Tensor &entry) {
  if (!entry.isQuantized())
    return true;
  auto params = llvm::expectedToOptional(entry.readScales());
  return params && !params->axis && params->getScale() == 1 &&
         params->getZeroPoint() == 0;
}

static Value buildCastNode(Node &node, ArrayRef<Value> x) {
  const Tensor &result = node.results.front();
  if (node.isRefused() || !holdsItsValues(node.operands[0]->entry) ||
      !holdsItsValues(result))
    return node.refuse("it takes codes for plain integers");
  Value value = x[0];
  for (std::optional<DType> dtype : {result.getDType(), result.getRealDType()})
    value = node.cast(value, getElementType(dtype.value_or(DType::F32),
                                            node.builder.getContext()));
  return value;
}

static Value buildDequantizeNode(Node &node) {
  Value input = node.tensor(0);
  if (isFloatTensor(input.getType()))
    return input;
  // Only a bias has codes that wide.
  auto given = llvm::expectedToOptional(node.operands[0]->entry.readScales());
  if (!given || llvm::count(given->zeroPoints, 0) != given->scales.size())
    return node.refuse("its operand has no scale");
  return node.scaleIntegers(0, given->scales);
}

void addElementwiseNodes(NodeTable &table) {
  for (auto [name, kind] : {std::pair{"ABS", UnaryKind::abs},
                            {"CEIL", UnaryKind::ceil},
                            {"COS", UnaryKind::cos},
                            {"EXP", UnaryKind::exp},
                            {"FLOOR", UnaryKind::floor},
                            {"HARD_SWISH", UnaryKind::hardswish},
                            {"LOG", UnaryKind::log},
                            {"LOGICAL_NOT", UnaryKind::bitwise_not},
                            {"LOGISTIC", UnaryKind::sigmoid},
                            {"NEG", UnaryKind::neg},
                            {"ROUND", UnaryKind::round},
                            {"RSQRT", UnaryKind::rsqrt},
                            {"SIGN", UnaryKind::sign},
                            {"SIN", UnaryKind::sin},
                            {"SQRT", UnaryKind::sqrt},
                            {"TANH", UnaryKind::tanh}})
    table[name] = unaryNode(kind);
  table["ELU"] = unaryNode(UnaryKind::elu, {1, 1, 1});
  table["GELU"] = [](Node &node) {
    return unaryNode(node.flag(ElementSlot::Approximate)
                         ? UnaryKind::gelu_tanh
                         : UnaryKind::gelu)(node);
  };
  table["LEAKY_RELU"] = [](Node &node) {
    return unaryNode(UnaryKind::leaky_relu,
                     {node.option<float>(ElementSlot::Alpha)})(node);
  };
  table["RELU"] = clampNode(0, std::nullopt);
  table["RELU6"] = clampNode(0, 6);
  table["RELU_0_TO_1"] = clampNode(0, 1);
  table["RELU_N1_TO_1"] = clampNode(-1, 1);
  table["PRELU"] = elementwise(2, buildParametricRelu);
  table["SQUARE"] = elementwise(1, [](Node &node, ArrayRef<Value> x) {
    return multiply(node, x[0], x[0]);
  });

  table["ADD"] = arithmeticNode(BinaryKind::add);
  table["SUB"] = arithmeticNode(BinaryKind::sub);
  table["MUL"] = arithmeticNode(BinaryKind::mul);
  table["DIV"] = arithmeticNode(BinaryKind::div);
  for (auto [name, kind] : {std::pair{"ATAN2", BinaryKind::atan2},
                            {"BITWISE_XOR", BinaryKind::bitwise_xor},
                            {"EQUAL", BinaryKind::eq},
                            {"FLOOR_DIV", BinaryKind::floor_div},
                            {"FLOOR_MOD", BinaryKind::remainder},
                            {"GREATER", BinaryKind::gt},
                            {"GREATER_EQUAL", BinaryKind::ge},
                            {"LESS", BinaryKind::lt},
                            {"LESS_EQUAL", BinaryKind::le},
                            {"LOGICAL_AND", BinaryKind::bitwise_and},
                            {"LOGICAL_OR", BinaryKind::bitwise_or},
                            {"MAXIMUM", BinaryKind::max},
                            {"MINIMUM", BinaryKind::min},
                            {"NOT_EQUAL", BinaryKind::ne},
                            {"POW", BinaryKind::pow},
                            {"RIGHT_SHIFT", BinaryKind::shift_right}})
    table[name] = binaryNode(kind);
  table["SQUARED_DIFFERENCE"] = elementwise(2, buildSquaredDifference);
  table["ADD_N"] = buildAddN;
  table["SELECT"] = buildFirstSelect;
  table["SELECT_V2"] = elementwise(3, [](Node &node, ArrayRef<Value> x) {
    return node.where(x[0], x[1], x[2]);
  });

  table["CAST"] = elementwise(1, buildCastNode);
  table["DEQUANTIZE"] = buildDequantizeNode;
  // Every result is rounded to its type, and every constant is dense.
  for (StringRef name : {"QUANTIZE", "DENSIFY"})
    table[name] = [](Node &node) { return node.tensor(0); };
}

} // namespace mlir::armedge::tflite
