#include "Core/Recipes.h"
#include "Onnx/Operators/Operators.h"
#include "armedge/Dialect/StoredTensor.h"

namespace mlir::armedge::from_onnx {

/// At most one of the two is a literal.
static std::pair<Value, Value> getOperands(Node &node, int first, int second) {
  Value rhs = node.operand(second, node.shapeOf(first).size());
  return {isLiteral(rhs) ? node.tensor(first)
                         : node.operand(first, getRank(rhs)),
          rhs};
}

static BuildFunction combining(BinaryKind kind) {
  return [kind](Node &node) {
    auto [lhs, rhs] = getOperands(node, 0, 1);
    // The passes look for a number on the right, where PyTorch has it.
    if (isLiteral(lhs) && (kind == BinaryKind::add || kind == BinaryKind::mul))
      std::swap(lhs, rhs);
    return node.binary(kind, lhs, rhs);
  };
}

static Results buildDiv(Node &node) {
  bool isReal = isFloatTensor(node.tensor(0).getType());
  return combining(isReal ? BinaryKind::div : BinaryKind::trunc_div)(node);
}

static Value buildPow(Node &node) {
  Type element = getElementTypeOrSelf(node.tensor(0));
  auto [base, exponent] = getOperands(node, 0, 1);
  bool isReal = holdsReals(element) || holdsReals(exponent.getType());
  return node.cast(node.binary(BinaryKind::pow, base, exponent,
                               isReal ? node.builder.getF32Type() : element),
                   element);
}

static Value combineAll(Node &node, BinaryKind kind) {
  Value result = node.tensor(0);
  for (int input : llvm::seq(1, std::max(node.getNumInputs(), 1)))
    result = node.binary(kind, result, node.tensor(input));
  return result;
}

/// A bound by one number is a clamp, which the layer before it can take in.
static BuildFunction bounding(BinaryKind kind) {
  return [kind](Node &node) {
    if (node.getNumInputs() != 2)
      return combineAll(node, kind);
    auto [lhs, rhs] = getOperands(node, 0, 1);
    if (isLiteral(lhs))
      std::swap(lhs, rhs);
    if (!isLiteral(rhs) || !isFloatTensor(lhs.getType()))
      return node.binary(kind, lhs, rhs);
    std::optional<double> bound = getStoredScalar(rhs);
    return kind == BinaryKind::max ? node.clamp(lhs, bound, std::nullopt)
                                   : node.clamp(lhs, std::nullopt, bound);
  };
}

static Value buildWhere(Node &node) {
  Value condition = node.tensor(0);
  int64_t rank = std::max<int64_t>(getRank(condition), node.shapeOf(1).size());
  Value onFalse = node.operand(2, rank);
  Value onTrue =
      isLiteral(onFalse)
          ? node.tensor(1)
          : node.operand(1, std::max(getRank(condition), getRank(onFalse)));
  return node.where(condition, onTrue, onFalse);
}

void addArithmeticRows(OperatorTable &table) {
  using Kind = BinaryKind;
  for (auto [names, kind] : {std::pair("Add", Kind::add),
                             {"Sub", Kind::sub},
                             {"Mul", Kind::mul},
                             {"Equal", Kind::eq},
                             {"Less", Kind::lt},
                             {"LessOrEqual", Kind::le},
                             {"Greater", Kind::gt},
                             {"GreaterOrEqual", Kind::ge},
                             {"And BitwiseAnd", Kind::bitwise_and},
                             {"Or BitwiseOr", Kind::bitwise_or},
                             {"Xor BitwiseXor", Kind::bitwise_xor}})
    table.add(names, combining(kind));
  table.add("Div", buildDiv);
  table.add("Pow", buildPow);
  table.add("Mod", [](Node &node) {
    return combining(node.flag("fmod") ? Kind::fmod : Kind::remainder)(node);
  });
  table.add("BitShift", [](Node &node) {
    bool isLeft = node.choice("direction", {"LEFT", "RIGHT"}) == "LEFT";
    return combining(isLeft ? Kind::shift_left : Kind::shift_right)(node);
  });
  table.add("Max", bounding(Kind::max));
  table.add("Min", bounding(Kind::min));
  table.add("Sum", [](Node &node) { return combineAll(node, Kind::add); });
  table.add("Mean", [](Node &node) {
    return scale(node, combineAll(node, Kind::add), 1.0 / node.getNumInputs());
  });
  table.add("Where", buildWhere);
}

} // namespace mlir::armedge::from_onnx
